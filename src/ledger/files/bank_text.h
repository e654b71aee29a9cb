/*
 * bank_text.h
 *	  The text of an MT940 or BAI2 entry, and the tagged values in it.
 */
#ifndef BATCHRECON_LEDGER_BANK_TEXT_H
#define BATCHRECON_LEDGER_BANK_TEXT_H

#include "ledger/values/text.h"

extern Span mt940_text_code(Span field);
extern Span mt940_text_unwrap(Span field, char *buffer);
extern Span tagged_value(Span text, const char *tag);

#endif
