/*
 * table_writer.h
 *	  Writes rows to one of our tables, without parsing or planning a statement.
 *
 * A row is one value for each of the Table's columns.  A column that the Table
 * does not name gets its default on insert, and keeps its value on update.
 */
#ifndef BATCHRECON_TABLE_WRITER_H
#define BATCHRECON_TABLE_WRITER_H

#include "common/table.h"

typedef struct TableWriter TableWriter;

extern TableWriter *table_writer_begin(Table *table);
extern void table_writer_append(TableWriter *writer, const SqlValue *values);
extern void table_writer_flush(TableWriter *writer);
extern void table_writer_insert(TableWriter *writer, const SqlValue *values);
extern bool table_writer_insert_if_new(TableWriter *writer, const SqlValue *values);
extern bool table_writer_update(TableWriter *writer, HeapTuple old, const SqlValue *values);
extern void table_writer_end(TableWriter *writer);

#endif
