/*
 * script.c
 *	  A user's statements and their arguments, ready to be run again and again.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "tcop/pquery.h"

#include "retry/script.h"

struct SqlScript
{
	const char *source;
	List *statements; /* of RawStmt */
	int nargs;
	char **args; /* copies, which outlive a transaction */
};

/* Shows a syntax error's place in the script, and not in the CALL. */
static void
locate_error(void *source)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(source);
	}
}

static List *
parse_statements(const char *source)
{
	ErrorContextCallback context = {error_context_stack, locate_error, unconstify(char *, source)};
	List *statements;
	ListCell *cell;

	error_context_stack = &context;
	statements = raw_parser(source, RAW_PARSE_DEFAULT);
	error_context_stack = context.previous;

	if (statements == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("statement is empty"));
	foreach (cell, statements)
		if (IsA(lfirst_node(RawStmt, cell)->stmt, TransactionStmt))
			ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
					errmsg("statement must not contain transaction commands"),
					errhint("Leave out BEGIN and COMMIT: each attempt is one transaction."));
	return statements;
}

/* args is a text[], or NULL. */
SqlScript *
script_parse(const char *source, SqlValue args)
{
	SqlScript *script = palloc(sizeof(SqlScript));
	SqlValue *values = array_values(args, &script->nargs);

	script->source = source;
	script->statements = parse_statements(source);
	script->args = palloc(sizeof(char *) * script->nargs);
	for (int i = 0; i < script->nargs; i++)
		script->args[i] = value_string(values[i]);
	return script;
}

/*
 * Binds $n in the parse tree, where it can only be a value.  Its type is left
 * open, so that each place where it stands decides, as for a quoted literal.
 */
static Node *
bind_argument(ParseState *parser, ParamRef *reference)
{
	const SqlScript *script = parser->p_ref_hook_state;
	const char *arg;
	Const *value;

	if (reference->number < 1 || reference->number > script->nargs)
		return NULL;

	arg = script->args[reference->number - 1];
	value = makeConst(UNKNOWNOID, -1, InvalidOid, -2, CStringGetDatum(arg), arg == NULL, false);
	value->location = reference->location;
	return (Node *) value;
}

static void
set_up_parser(ParseState *parser, void *script)
{
	parser->p_paramref_hook = bind_argument;
	parser->p_ref_hook_state = script;
}

static void
run_statement(const SqlScript *script, RawStmt *statement, const SPIExecuteOptions *options)
{
	const char *start = script->source + statement->stmt_location;
	int result;

	/* No sooner than needed: a leading LOCK TABLE must come before the snapshot. */
	if (analyze_requires_snapshot(statement))
		EnsurePortalSnapshotExists();

	result = SPI_execute_extended(
		statement->stmt_len > 0 ? pnstrdup(start, statement->stmt_len) : start, options);
	if (result == SPI_ERROR_COPY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("statement must not COPY from or to the client"));
	if (result < 0)
		elog(ERROR, "could not run the statement: %s", SPI_result_code_string(result));
}

/* Runs with the current user's rights, discards the rows, and cannot commit. */
void
script_run(SqlScript *script)
{
	SPIExecuteOptions options = {.dest = None_Receiver};
	ListCell *cell;

	SPI_connect();
	options.params = makeParamList(0);
	options.params->parserSetup = set_up_parser;
	options.params->parserSetupArg = script;
	foreach (cell, script->statements)
		run_statement(script, lfirst(cell), &options);
	SPI_finish();
}
