/*
 * writer.h
 *	  Writes an import's rows, many at a time.
 */
#ifndef BATCHRECON_LEDGER_WRITER_H
#define BATCHRECON_LEDGER_WRITER_H

#include "ledger/entry.h"

typedef struct Writer Writer;

extern Writer *writer_open(Table *table, const char *partner, int64 import_id);
extern void writer_add(Writer *writer, const Entry *entry);
extern void writer_close(Writer *writer);

#endif
