/*
 * errors.h
 *	  The SQLSTATEs that batchrecon adds to PostgreSQL's.
 */
#ifndef BATCHRECON_ERRORS_H
#define BATCHRECON_ERRORS_H

/* A known idempotency key came with other parameters. */
#define ERRCODE_KEY_REUSED MAKE_SQLSTATE('R', 'C', '0', '0', '1')

/* The action does not fit the state that its object is in. */
#define ERRCODE_WRONG_STATE MAKE_SQLSTATE('R', 'C', '0', '0', '2')

/* Refunds would add up to more than their original. */
#define ERRCODE_REFUND_TOO_LARGE MAKE_SQLSTATE('R', 'C', '0', '0', '3')

#endif
