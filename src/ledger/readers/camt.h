/*
 * camt.h
 *	  Reads ISO 20022 statements, intraday reports and notifications: camt.053, 052 and 054.
 */
#ifndef BATCHRECON_LEDGER_CAMT_H
#define BATCHRECON_LEDGER_CAMT_H

#include "ledger/readers/reading.h"

extern const char *const camt_columns[];

extern bool camt_recognises(Span start);
extern void camt_read(Reading *reading);

#endif
