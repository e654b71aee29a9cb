/*
 * pain002.h
 *	  Reads a bank's ISO 20022 payment status report.
 */
#ifndef BATCHRECON_PAIN002_H
#define BATCHRECON_PAIN002_H

#include "answer/answer.h"
#include "answer/outcome_map.h"
#include "common/span.h"

extern bool looks_like_pain002(Span body);
extern void pain002_read(Answer *answer, const OutcomeMap *outcomes, Span body, bool is_text);

#endif
