/*
 * address_set.h
 *	  An exact set of rows, by their addresses, at about a byte a row where they lie together.
 */
#ifndef BATCHRECON_ADDRESS_SET_H
#define BATCHRECON_ADDRESS_SET_H

#include "diff/diff.h"

typedef struct AddressSet AddressSet;

typedef void (*AddressVisitor)(void *state, RowAddress address);

extern AddressSet *address_set_create(void);
extern bool address_set_add(AddressSet *set, RowAddress address);
extern uint64 address_set_add_output(AddressSet *set, Diff *diff);
extern bool address_set_has(const AddressSet *set, RowAddress address);
extern bool address_set_visit_new(AddressSet *set, AddressVisitor visit, void *state);

#endif
