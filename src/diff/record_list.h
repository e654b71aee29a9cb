/*
 * record_list.h
 *	  Any number of records in bounded memory, read back in the order in which they were added.
 */
#ifndef BATCHRECON_RECORD_LIST_H
#define BATCHRECON_RECORD_LIST_H

#include "diff/record.h"

typedef struct RecordList RecordList;

extern RecordList *record_list_begin(RecordType type);
extern void record_list_add(RecordList *list, const void *record);
extern uint64 record_list_count(const RecordList *list);
extern void record_list_rewind(RecordList *list);
extern bool record_list_next(RecordList *list, void *record);
extern void record_list_clear(RecordList *list);
extern void record_list_end(RecordList *list);

#endif
