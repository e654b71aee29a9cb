/*
 * diff.h
 *	  The diff engine: two streams of (key, amount, currency) in, the rows that differ out.
 */
#ifndef BATCHRECON_DIFF_H
#define BATCHRECON_DIFF_H

#include "storage/dsm.h"
#include "storage/shm_toc.h"

#include "diff/recall.h"

#define MAX_SOURCE_COLUMNS 16

typedef struct Diff Diff;

/* Some columns of a heap.  Whoever names it has locked it, and checked the rights to it
 * and that it was not rewritten. */
typedef struct DiffSource
{
	Oid relid;
	int number; /* by which the reader knows it */
	int ncolumns;
	AttrNumber columns[MAX_SOURCE_COLUMNS]; /* all different */
} DiffSource;

/*
 * Turns the columns of sources into calls of diff_add(), in each process that
 * scans.  The address has the source's number as its table.  read() may leak
 * memory, and end() may be NULL.
 */
typedef struct DiffReader
{
	const char *worker; /* the name given to DIFF_WORKER() with this DiffReader */
	void (*read)(Diff *diff, void *state, const RowAddress *address, const SqlValue *values);
	void (*end)(Diff *diff, void *state);
} DiffReader;

/* Workers find their DiffReader by the name of an exported function. */
#define DIFF_WORKER(name, reader) \
	extern PGDLLEXPORT void name(dsm_segment *segment, shm_toc *toc); \
	void name(dsm_segment *segment, shm_toc *toc) \
	{ \
		diff_work(toc, reader); \
	} \
	extern int no_such_variable

extern void diff_define_settings(void);
extern int diff_sort_memory(void);

extern Diff *diff_begin(void);
extern void diff_add(Diff *diff, const DiffRow *row);
extern void diff_scan(Diff *diff, const List *sources, const DiffReader *reader, void *state,
					  Size state_size);
extern void diff_send(Diff *diff, Span message);
extern bool diff_receive(Diff *diff, Span *message);
extern uint64 diff_compare(Diff *diff);
extern void diff_recall(Diff *diff, const NameFilter *keys, const NameFilter *aliases);
extern int diff_next(Diff *diff, DiffRow *row);
extern void diff_end(Diff *diff);

extern void diff_work(shm_toc *toc, const DiffReader *reader);

#endif
