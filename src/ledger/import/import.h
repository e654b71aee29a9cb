/*
 * import.h
 *	  What importing and voiding share.
 */
#ifndef BATCHRECON_LEDGER_IMPORT_H
#define BATCHRECON_LEDGER_IMPORT_H

#include "common/call.h"

extern void lock_partner_ledger(const char *partner);

#endif
