/*
 * commit.h
 *	  What a call asks of its transaction's commit.
 */
#ifndef BATCHRECON_COMMIT_H
#define BATCHRECON_COMMIT_H

extern void store_commit_durably(void);
extern void wake_senders_at_commit(const char *partner);

#endif
