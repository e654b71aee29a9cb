/*
 * run.h
 *	  The daily run.
 */
#ifndef BATCHRECON_RUN_H
#define BATCHRECON_RUN_H

extern void lock_out_runs(void);
extern void push_fresh_snapshot(void);

#endif
