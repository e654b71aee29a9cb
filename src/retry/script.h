/*
 * script.h
 *	  A user's statements and their arguments, ready to be run again and again.
 */
#ifndef BATCHRECON_SCRIPT_H
#define BATCHRECON_SCRIPT_H

#include "common/call.h"

typedef struct SqlScript SqlScript;

extern SqlScript *script_parse(const char *source, SqlValue args);
extern void script_run(SqlScript *script);

#endif
