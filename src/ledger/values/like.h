/*
 * like.h
 *	  Matches UTF-8 text against a pattern as for ILIKE.
 */
#ifndef BATCHRECON_LEDGER_LIKE_H
#define BATCHRECON_LEDGER_LIKE_H

#include "ledger/values/text.h"

extern bool is_like(Span text, const char *pattern);

#endif
