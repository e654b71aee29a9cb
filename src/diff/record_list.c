/*
 * record_list.c
 *	  Any number of records in bounded memory, read back in the order in which they were added.
 *
 * The last records are in memory, and those before them in a temporary file, in large blocks.
 * A tuplestore would do the same, but makes a tuple of each record and writes 8 kB at a time.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "miscadmin.h"

#include "diff/record_list.h"
#include "diff/temp_file.h"

#define BLOCK_BYTES (500 * 1024)

struct RecordList
{
	RecordType type;
	MemoryContext context;
	uint64 count;
	StringInfoData tail; /* the records after the file's */
	File file;			 /* 0 until it is needed */
	int64 file_bytes;
	List *block_lengths;

	/* Where the reading is. */
	int blocks_read;
	int64 file_bytes_read;
	StringInfoData block; /* its cursor, like the tail's, is at the next record */
};

RecordList *
record_list_begin(RecordType type)
{
	RecordList *list = palloc0(sizeof(RecordList));

	list->type = type;
	list->context = CurrentMemoryContext;
	initStringInfo(&list->tail);
	return list;
}

static void
write_tail(RecordList *list)
{
	MemoryContext caller = MemoryContextSwitchTo(list->context);
	int length = list->tail.len;

	if (list->file == 0)
	{
		PrepareTempTablespaces();
		list->file = OpenTemporaryFile(false);
		initStringInfo(&list->block);
	}
	temp_file_write(list->file, list->tail.data, length, list->file_bytes);
	list->file_bytes += length;
	list->block_lengths = lappend_int(list->block_lengths, length);
	resetStringInfo(&list->tail);
	MemoryContextSwitchTo(caller);
}

/* Not while the list is partly read. */
void
record_list_add(RecordList *list, const void *record)
{
	Assert(list->blocks_read == 0 && list->tail.cursor == 0);
	if (list->tail.len >= BLOCK_BYTES)
		write_tail(list);
	record_append(&list->tail, list->type, record);
	list->count++;
}

uint64
record_list_count(const RecordList *list)
{
	return list->count;
}

void
record_list_rewind(RecordList *list)
{
	list->blocks_read = 0;
	list->file_bytes_read = 0;
	list->block.len = list->block.cursor = list->tail.cursor = 0;
}

static void
read_block(RecordList *list)
{
	int length = list_nth_int(list->block_lengths, list->blocks_read++);

	resetStringInfo(&list->block);
	enlargeStringInfo(&list->block, length);
	temp_file_read(list->file, list->block.data, length, list->file_bytes_read);
	list->block.len = length;
	list->file_bytes_read += length;
}

/* Each record lasts until the next call.  After the last, the list is rewound. */
bool
record_list_next(RecordList *list, void *record)
{
	StringInfo bytes;

	CHECK_FOR_INTERRUPTS();
	if (list->block.cursor == list->block.len &&
		list->blocks_read < list_length(list->block_lengths))
		read_block(list);

	bytes = list->block.cursor < list->block.len ? &list->block : &list->tail;
	if (bytes->cursor == bytes->len)
	{
		record_list_rewind(list);
		return false;
	}
	bytes->cursor += record_read(bytes->data + bytes->cursor, list->type, record);
	return true;
}

/* The file is kept, to be written over. */
void
record_list_clear(RecordList *list)
{
	record_list_rewind(list);
	resetStringInfo(&list->tail);
	list->block_lengths = list_truncate(list->block_lengths, 0);
	list->file_bytes = 0;
	list->count = 0;
}

void
record_list_end(RecordList *list)
{
	pfree(list->tail.data);
	if (list->file == 0)
		return;
	pfree(list->block.data);
	FileClose(list->file);
}
