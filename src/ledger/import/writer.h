/*
 * writer.h
 *	  Writes an import's rows to the ledger, or to ledger_overlaps.
 */
#ifndef BATCHRECON_LEDGER_WRITER_H
#define BATCHRECON_LEDGER_WRITER_H

#include "common/table_writer.h"
#include "ledger/entry.h"

typedef struct EntryWriter EntryWriter;

extern EntryWriter *entry_writer_begin(Table *table, const char *partner, int64 import_id);
extern int64 entry_writer_add(EntryWriter *writer, const Entry *entry, bool with_fingerprint);
extern void entry_writer_end(EntryWriter *writer);

extern void summarize_new_pages(Table *table);

#endif
