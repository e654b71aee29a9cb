/*
 * classify.h
 *	  What to do after an error.
 */
#ifndef BATCHRECON_CLASSIFY_H
#define BATCHRECON_CLASSIFY_H

typedef enum RetryAction
{
	ACTION_FAIL,
	ACTION_RETRY,
	ACTION_RECONNECT,
	ACTION_REREAD
} RetryAction;

typedef struct RetryAdvice
{
	RetryAction action;
	bool may_have_committed;
} RetryAdvice;

extern RetryAdvice classify_sqlstate(int sqlstate, const char *constraint);

#endif
