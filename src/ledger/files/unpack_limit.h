/*
 * unpack_limit.h
 *	  The limit on what a packed file may grow to.
 *
 * Ledgers shrink to between a third and a fiftieth.  So a limit on the ratio lets
 * every real one through, and stops a file that is made to fill the disk early.
 */
#ifndef BATCHRECON_LEDGER_UNPACK_LIMIT_H
#define BATCHRECON_LEDGER_UNPACK_LIMIT_H

#define MEGABYTE INT64CONST(1048576)
#define MAX_UNPACKED_MEGABYTES 4096
#define MAX_UNPACK_RATIO 200
#define MEGABYTES_AT_ANY_RATIO 128

static inline void
check_unpacked_size(int64 unpacked, int64 packed)
{
	if (unpacked > MAX_UNPACKED_MEGABYTES * MEGABYTE ||
		(unpacked > MEGABYTES_AT_ANY_RATIO * MEGABYTE && unpacked / MAX_UNPACK_RATIO > packed))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the file is too large when it is unpacked"),
				errdetail("The limit is %d MB, and beyond %d MB, %d times its packed size.",
						  MAX_UNPACKED_MEGABYTES, MEGABYTES_AT_ANY_RATIO, MAX_UNPACK_RATIO),
				errhint("Unpack it, or save it as CSV, and import that."));
}

#endif
