/*
 * move.h
 *	  Moves rows from one table of a journal to the other.
 */
#ifndef BATCHRECON_MOVE_H
#define BATCHRECON_MOVE_H

#include "reconcile/journal.h"

/* Gets a row's columns and, if it is a cleared row, the last day of the close that cleared it. */
typedef bool (*RowChooser)(void *state, RowAddress address, const SqlValue *values,
						   DateADT cleared_through);

extern void move_rows(JournalTable from, JournalTable to, DateADT through, RowChooser choose,
					  void *state);

#endif
