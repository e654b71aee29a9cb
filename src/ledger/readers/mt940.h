/*
 * mt940.h
 *	  Reads SWIFT MT940 statements, and MT942 interim reports.
 */
#ifndef BATCHRECON_LEDGER_MT940_H
#define BATCHRECON_LEDGER_MT940_H

#include "ledger/readers/reading.h"

extern const char *const mt940_columns[];

extern bool mt940_recognises(Span start);
extern void mt940_read(Reading *reading);

#endif
