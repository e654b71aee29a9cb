/*
 * camt.h
 *	  Reads an ISO 20022 bank statement, camt.053, as ledger entries.
 */
#ifndef BATCHRECON_LEDGER_CAMT_H
#define BATCHRECON_LEDGER_CAMT_H

#include "ledger/readers/reading.h"

extern const char *const camt_columns[];

extern void camt_read(Reading *reading);

#endif
