/*
 * fingerprint.h
 *	  128 bits by which a row of a file is recognised in another file.
 */
#ifndef BATCHRECON_LEDGER_FINGERPRINT_H
#define BATCHRECON_LEDGER_FINGERPRINT_H

#include "utils/uuid.h"

#include "common/span.h"

typedef pg_uuid_t Fingerprint;

#define NO_FINGERPRINT ((Fingerprint){{0}})

extern Fingerprint fingerprint_add(Fingerprint before, Span text);

static inline Fingerprint
fingerprint_join(Fingerprint first, Fingerprint second)
{
	return fingerprint_add(first, (Span){(const char *) second.data, UUID_LEN});
}

/* In the order of uuid. */
static inline int
fingerprint_compare(const Fingerprint *a, const Fingerprint *b)
{
	return memcmp(a, b, sizeof(Fingerprint));
}

#endif
