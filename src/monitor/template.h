/*
 * template.h
 *	  Fills an HTML template with values, which always stay text.
 */
#ifndef BATCHRECON_TEMPLATE_H
#define BATCHRECON_TEMPLATE_H

#include "lib/stringinfo.h"
#include "utils/jsonb.h"

extern void template_fill(StringInfo page, const char *template, Jsonb *values);

#endif
