/*
 * table.h
 *	  Reads a CSV file, or a workbook's sheets, as ledger entries.
 */
#ifndef BATCHRECON_LEDGER_TABLE_H
#define BATCHRECON_LEDGER_TABLE_H

#include "ledger/readers/reading.h"

extern void table_read_file(Reading *reading);

#endif
