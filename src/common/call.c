/*
 * call.c
 *	  Arguments in and rows out, for SQL-callable functions.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "common/call.h"

#define MAX_QUOTED_BYTES 300

/* Refuses NULL by name, where a STRICT function would silently do nothing. */
SqlValue
required(SqlValue value, const char *name)
{
	if (value.isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
	return value;
}

/* The elements of an array; a NULL array has none. */
SqlValue *
array_values(SqlValue array, int *count)
{
	ArrayIterator iterator;
	ArrayType *elements;
	SqlValue *values;

	*count = 0;
	if (array.isnull)
		return NULL;

	elements = DatumGetArrayTypeP(array.value);
	*count = ArrayGetNItems(ARR_NDIM(elements), ARR_DIMS(elements));
	values = palloc(sizeof(SqlValue) * *count);
	iterator = array_create_iterator(elements, 0, NULL);
	for (int i = 0; i < *count; i++)
		array_iterate(iterator, &values[i].value, &values[i].isnull);
	array_free_iterator(iterator);
	return values;
}

/* A text[] as a list of C strings. */
List *
value_strings(SqlValue array)
{
	int count;
	SqlValue *elements = array_values(array, &count);
	List *strings = NIL;

	for (int i = 0; i < count; i++)
		strings = lappend(strings, value_string(elements[i]));
	return strings;
}

/* A text[], or NULL for no strings. */
SqlValue
strings_value(const List *strings)
{
	Datum *elements;
	int count = list_length(strings);

	if (count == 0)
		return NULL_VALUE;

	elements = palloc(sizeof(Datum) * count);
	for (int i = 0; i < count; i++)
		elements[i] = CStringGetTextDatum(list_nth(strings, i));
	return pointer_value(construct_array(elements, count, TEXTOID, -1, false, TYPALIGN_INT));
}

/* How many bytes of a control character that JSON leaves alone start here: DEL, or C1 in UTF-8. */
static int
high_control_length(const unsigned char *text)
{
	if (text[0] == 0x7F)
		return 1;
	if (GetDatabaseEncoding() == PG_UTF8 && text[0] == 0xC2 && text[1] >= 0x80 && text[1] <= 0x9F)
		return 2;
	return 0;
}

/* Users' text for a message: in quotes, of bounded length, and with no control character. */
char *
quoted(const char *string)
{
	int length = (int) strnlen(string, MAX_QUOTED_BYTES + 1);
	StringInfoData json;
	StringInfoData result;

	initStringInfo(&json);
	escape_json(&json, pnstrdup(string, pg_mbcliplen(string, length, MAX_QUOTED_BYTES)));

	initStringInfo(&result);
	for (int i = 0; i < json.len; i++)
	{
		int control = high_control_length((unsigned char *) &json.data[i]);

		if (control > 0)
		{
			i += control - 1;
			appendStringInfo(&result, "\\u%04x", (unsigned char) json.data[i]);
		}
		else
			appendStringInfoChar(&result, json.data[i]);
	}
	if (length > MAX_QUOTED_BYTES)
		appendStringInfoString(&result, "...");
	return result.data;
}

SQL_FUNCTION(batchrecon_quoted)
{
	PG_RETURN_TEXT_P(cstring_to_text(PG_ARGISNULL(0) ? "NULL" : quoted(value_string(ARG(0)))));
}

/* Looked up once and kept in fn_extra, since each lookup leaves garbage in the query's memory. */
static TupleDesc
result_shape(FunctionCallInfo fcinfo)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
		TupleDesc shape;

		if (get_call_result_type(fcinfo, NULL, &shape) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");
		function->fn_extra = BlessTupleDesc(shape);
		MemoryContextSwitchTo(caller);
	}
	return function->fn_extra;
}

static void
split_values(TupleDesc shape, int count, const SqlValue *values, Datum *datums, bool *nulls)
{
	if (count != shape->natts || count > MAX_RESULT_COLUMNS)
		elog(ERROR, "function returns %d columns, but is declared with %d", count, shape->natts);

	for (int i = 0; i < count; i++)
	{
		datums[i] = values[i].value;
		nulls[i] = values[i].isnull;
	}
}

HeapTuple
form_row(TupleDesc shape, int count, const SqlValue *values)
{
	Datum datums[MAX_RESULT_COLUMNS];
	bool nulls[MAX_RESULT_COLUMNS];

	split_values(shape, count, values, datums, nulls);
	return heap_form_tuple(shape, datums, nulls);
}

/* The result of a function that returns one row. */
Datum
return_row(FunctionCallInfo fcinfo, int count, const SqlValue *values)
{
	return HeapTupleGetDatum(form_row(result_shape(fcinfo), count, values));
}

/* Starts the result of a function that returns a set of rows; it then returns (Datum) 0. */
void
result_begin(FunctionCallInfo fcinfo)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext caller;

	if (result == NULL || !IsA(result, ReturnSetInfo) || !(result->allowedModes & SFRM_Materialize))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("set-valued function called in context that cannot accept a set"));

	caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
	result->returnMode = SFRM_Materialize;
	result->setDesc = CreateTupleDescCopy(result_shape(fcinfo)); /* the executor frees it */
	result->setResult =
		tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(caller);
}

void
result_add(FunctionCallInfo fcinfo, int count, const SqlValue *values)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum datums[MAX_RESULT_COLUMNS];
	bool nulls[MAX_RESULT_COLUMNS];

	split_values(result->setDesc, count, values, datums, nulls);
	tuplestore_putvalues(result->setResult, result->setDesc, datums, nulls);
}

/* A row that is kept in the given context until result_add_rows(), to be returned out of turn. */
HeapTuple
result_form(FunctionCallInfo fcinfo, MemoryContext context, int count, const SqlValue *values)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	HeapTuple row = form_row(((ReturnSetInfo *) fcinfo->resultinfo)->setDesc, count, values);

	MemoryContextSwitchTo(caller);
	return row;
}

void
result_add_rows(FunctionCallInfo fcinfo, HeapTuple *rows, int count)
{
	for (int i = 0; i < count; i++)
		tuplestore_puttuple(((ReturnSetInfo *) fcinfo->resultinfo)->setResult, rows[i]);
}
