/*
 * log.h
 *	  The record of failed attempts.
 */
#ifndef BATCHRECON_RETRY_LOG_H
#define BATCHRECON_RETRY_LOG_H

typedef struct FailedAttempt
{
	const char *key; /* may be NULL */
	int attempt;
	int sqlstate;
	const char *cause; /* NULL for the code's name */
	bool gave_up;
} FailedAttempt;

extern void log_retry(const FailedAttempt *failed);

#endif
