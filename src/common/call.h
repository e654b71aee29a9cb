/*
 * call.h
 *	  Arguments in and rows out, for SQL-callable functions.
 */
#ifndef BATCHRECON_CALL_H
#define BATCHRECON_CALL_H

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "common/clock.h"
#include "compat.h"

#define MAX_RESULT_COLUMNS 64

/* Opens the definition of a SQL-callable function, the only kind that the module exports. */
#define SQL_FUNCTION(name) \
	extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
	PG_FUNCTION_INFO_V1(name); \
	Datum name(PG_FUNCTION_ARGS)

/* A value for a row or a query; each maker but value_of() turns "not set" into NULL. */
typedef NullableDatum SqlValue;

#define NULL_VALUE ((SqlValue){.isnull = true})

typedef void (*RowVisitor)(void *state, const SqlValue *row);

static inline SqlValue
value_of(Datum datum)
{
	return (SqlValue){.value = datum};
}

static inline SqlValue
pointer_value(const void *pointer)
{
	return (SqlValue){.value = PointerGetDatum(pointer), .isnull = pointer == NULL};
}

static inline SqlValue
string_value(const char *string)
{
	return pointer_value(string ? cstring_to_text(string) : NULL);
}

static inline SqlValue
time_value(TimestampTz time)
{
	return (SqlValue){.value = TimestampTzGetDatum(time), .isnull = time == NO_TIME};
}

static inline SqlValue
day_value(DateADT day)
{
	return (SqlValue){.value = DateADTGetDatum(day), .isnull = DATE_NOT_FINITE(day)};
}

/* The other way: NULL becomes "not set". */
static inline char *
value_string(SqlValue value)
{
	return value.isnull ? NULL : TextDatumGetCString(value.value);
}

static inline void *
value_varlena(SqlValue value)
{
	return value.isnull ? NULL : PG_DETOAST_DATUM(value.value);
}

static inline TimestampTz
value_time(SqlValue value)
{
	return value.isnull ? NO_TIME : DatumGetTimestampTz(value.value);
}

static inline bool
value_is_true(SqlValue value)
{
	return !value.isnull && DatumGetBool(value.value);
}

#define ARG(n) (fcinfo->args[n])

/* Counts and passes a list of values. */
#define VALUES(...) (int) lengthof(((SqlValue[]){__VA_ARGS__})), ((SqlValue[]){__VA_ARGS__})

extern SqlValue required(SqlValue value, const char *name);
extern SqlValue *array_values(SqlValue array, int *count);
extern List *value_strings(SqlValue array);
extern SqlValue strings_value(const List *strings);
extern char *quoted(const char *string);
extern HeapTuple form_row(TupleDesc shape, int count, const SqlValue *values);

extern Datum return_row(FunctionCallInfo fcinfo, int count, const SqlValue *values);
extern void result_begin(FunctionCallInfo fcinfo);
extern HeapTuple result_form(FunctionCallInfo fcinfo, MemoryContext context, int count,
							 const SqlValue *values);
extern void result_add_rows(FunctionCallInfo fcinfo, HeapTuple *rows, int count);
extern void result_add(FunctionCallInfo fcinfo, int count, const SqlValue *values);

#endif
