/*
 * progress.h
 *	  Shows how far a diff has come.
 */
#ifndef BATCHRECON_PROGRESS_H
#define BATCHRECON_PROGRESS_H

#define PAGES_PER_REPORT 256

/* All zeros shows nothing, as in a worker. */
typedef struct Progress
{
	bool shown;
	uint64 bytes_before; /* in the steps that are over */
	uint64 bytes_expected;
} Progress;

extern void progress_begin(Progress *progress);
extern void progress_expect(Progress *progress, uint64 bytes);
extern void progress_show(const Progress *progress, uint64 bytes, uint64 rows);
extern void progress_end(const Progress *progress);

#endif
