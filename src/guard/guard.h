/*
 * guard.h
 *	  Refuses what is unsafe after a restore or a failover that may have lost claims.
 *
 * Each check includes the ones above it, and raises RC002.  Once a session
 * knows the answer, a check costs a few comparisons.
 */
#ifndef BATCHRECON_GUARD_H
#define BATCHRECON_GUARD_H

/* Before reading the journals: refuses a restored dump of 0.1.0 that is not yet converted. */
extern void guard_reconciliation(void);

/* Before any write. */
extern void guard_write(void);

/* Before a claim, cancellation, replacement or retry, which all take "unpaid" to be true. */
extern void guard_unpaid_statuses(void);

extern bool is_restoring_a_dump(void);

/* For the ways out, which hold lock_guard() from before they look until they commit. */
extern void lock_guard(void);
extern bool data_needs_converting(void);
extern void trust_this_server(void);

#endif
