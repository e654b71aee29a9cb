/*
 * diff.h
 *	  The diff engine: two streams of (key, amount, currency) in, the rows that differ out.
 */
#ifndef BATCHRECON_DIFF_H
#define BATCHRECON_DIFF_H

#include "storage/dsm.h"
#include "storage/shm_toc.h"

#include "diff/row.h"

#define MAX_SOURCE_COLUMNS 12

typedef struct Diff Diff;

/* Some columns of a heap, all different.  Whoever names one has locked it, and checked the rights
 * to it. */
typedef struct Source
{
	Oid relid;
	Side side;
	int ncolumns;
	AttrNumber columns[MAX_SOURCE_COLUMNS];
} Source;

/*
 * Turns the columns of sources into calls of diff_add(), in each process that
 * scans.  read() may leak memory, and end() may be NULL.
 */
typedef struct Reader
{
	const char *worker; /* the name given to DIFF_WORKER() with this Reader */
	void (*read)(Diff *diff, void *state, Side side, const SqlValue *values);
	void (*end)(Diff *diff, void *state);
} Reader;

/* Workers find their Reader by the name of an exported function. */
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
extern void diff_add(Diff *diff, const Row *row);
extern void diff_scan(Diff *diff, const List *sources, const Reader *reader, void *state,
					  Size state_size);
extern uint64 diff_cancel(Diff *diff);
extern int diff_next(Diff *diff, Row *row);
extern void diff_end(Diff *diff);

extern void diff_work(shm_toc *toc, const Reader *reader);

#endif
