/*
 * csv_ledger.h
 *	  Reads a CSV file's rows as ledger entries.
 */
#ifndef BATCHRECON_LEDGER_CSV_LEDGER_H
#define BATCHRECON_LEDGER_CSV_LEDGER_H

#include "ledger/readers/reading.h"

extern void csv_ledger_read(Reading *reading);

#endif
