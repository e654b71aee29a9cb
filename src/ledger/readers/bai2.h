/*
 * bai2.h
 *	  Reads a BAI2 cash management report.
 */
#ifndef BATCHRECON_LEDGER_BAI2_H
#define BATCHRECON_LEDGER_BAI2_H

#include "ledger/readers/reading.h"

extern const char *const bai2_columns[];

extern bool bai2_recognises(Span start);
extern void bai2_read(Reading *reading);

#endif
