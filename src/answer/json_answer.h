/*
 * json_answer.h
 *	  Reads a JSON body as its response format describes it.
 */
#ifndef BATCHRECON_JSON_ANSWER_H
#define BATCHRECON_JSON_ANSWER_H

#include "answer/answer.h"
#include "answer/response_format.h"
#include "common/span.h"

extern bool looks_like_json(Span body);
extern void json_answer_read(Answer *answer, const ResponseFormat *format, Span body, int encoding,
							 bool is_error);

#endif
