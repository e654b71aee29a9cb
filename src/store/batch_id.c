/*
 * batch_id.c
 *	  The id of a new batch.
 *
 * It is a random UUID, except that two of its bytes are a hash of the partner's
 * tenant: the part of its name before the first colon.  With those bytes
 * batchrecon_proxy takes an answer to the right shard, without asking others
 * that may be down.  proxy/shards.sql computes the same hash, and reads them.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "store/batch_id.h"

/* These follow the UUID's version and variant bits, and leave 106 random ones. */
#define TENANT_HASH_OFFSET 10
#define TENANT_HASH_BYTES 2

pg_uuid_t *
batch_id_new(const char *partner)
{
	pg_uuid_t *id = DatumGetUUIDP(OidFunctionCall0(F_GEN_RANDOM_UUID));
	text *tenant = cstring_to_text_with_len(partner, (int) strcspn(partner, ":"));
	bytea *hash = DatumGetByteaP(DirectFunctionCall1(sha256_bytea, PointerGetDatum(tenant)));

	memcpy(id->data + TENANT_HASH_OFFSET, VARDATA(hash), TENANT_HASH_BYTES);
	pfree(hash);
	pfree(tenant);
	return id;
}
