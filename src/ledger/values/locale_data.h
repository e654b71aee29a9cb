/*
 * locale_data.h
 *	  What the world calls currencies and months, from ICU.
 */
#ifndef BATCHRECON_LEDGER_LOCALE_DATA_H
#define BATCHRECON_LEDGER_LOCALE_DATA_H

#include "ledger/values/text.h"

extern bool currency_is_called(const char *code, Span name);
extern const char *currency_called(Span name);
extern int month_called(Span name);

#endif
