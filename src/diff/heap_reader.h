/*
 * heap_reader.h
 *	  A few columns of every row of a heap.  Private to diff/.
 */
#ifndef BATCHRECON_HEAP_READER_H
#define BATCHRECON_HEAP_READER_H

#include "access/relscan.h"

#include "diff/diff.h"

typedef struct HeapReader HeapReader;

extern HeapReader *heap_reader_begin(const DiffSource *source, ParallelTableScanDesc shared);
extern int heap_reader_page(HeapReader *heap, const DiffReader *reader, Diff *diff, void *state);
extern void heap_reader_end(HeapReader *heap);

#endif
