/*
 * sqlstate.c
 *	  SQLSTATEs as text, and their names.
 *
 * The names come from the server's own errcodes.txt, so they are right for
 * every version.  They only label: no decision depends on them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"

#include "retry/sqlstate.h"

#define SQLSTATE_LENGTH 5

typedef struct NamedSqlstate
{
	int sqlstate;
	char name[NAMEDATALEN];
} NamedSqlstate;

static bool
parse_sqlstate(const char *string, int *sqlstate)
{
	char code[SQLSTATE_LENGTH + 1] = {0};

	if (strlen(string) != SQLSTATE_LENGTH)
		return false;
	for (int i = 0; i < SQLSTATE_LENGTH; i++)
		code[i] = (char) pg_ascii_toupper(string[i]);
	*sqlstate = MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
	return strspn(code, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SQLSTATE_LENGTH;
}

/* Reads a code in either letter case. */
int
value_sqlstate(SqlValue value)
{
	int sqlstate = NO_SQLSTATE;

	if (!value.isnull && !parse_sqlstate(value_string(value), &sqlstate))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a SQLSTATE must be five letters or digits"),
				errhint("Pass NULL for a lost connection, which has no code."));
	return sqlstate;
}

SqlValue
sqlstate_value(int sqlstate)
{
	return string_value(sqlstate == NO_SQLSTATE ? NULL : unpack_sql_state(sqlstate));
}

/* A code's line is "40001 E ERRCODE_T_R_SERIALIZATION_FAILURE serialization_failure". */
static List *
read_conditions(FILE *file)
{
	List *conditions = NIL;
	char line[256];

	while (fgets(line, sizeof(line), file))
	{
		char code[SQLSTATE_LENGTH + 1];
		NamedSqlstate condition;

		if (sscanf(line, "%5s %*c ERRCODE_%*s %63s", code, condition.name) == 2 &&
			parse_sqlstate(code, &condition.sqlstate))
			conditions = lappend(conditions, memcpy(palloc(sizeof(NamedSqlstate)), &condition,
													sizeof(NamedSqlstate)));
	}
	return conditions;
}

/* Read once in a session.  Empty for a server that was packaged without the file. */
static List *
server_conditions(void)
{
	static List *conditions;
	char share[MAXPGPATH];
	FILE *file;

	if (conditions != NIL)
		return conditions;

	get_share_path(my_exec_path, share);
	file = AllocateFile(psprintf("%s/errcodes.txt", share), "r");
	if (file != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		conditions = read_conditions(file);
		MemoryContextSwitchTo(caller);
		FreeFile(file);
	}
	return conditions;
}

/* The name that PL/pgSQL knows the code by, or else the code itself. */
const char *
sqlstate_name(int sqlstate)
{
	ListCell *cell;

	if (sqlstate == NO_SQLSTATE)
		return "connection_lost";

	foreach (cell, server_conditions())
	{
		const NamedSqlstate *condition = lfirst(cell);

		if (condition->sqlstate == sqlstate)
			return condition->name;
	}
	return pstrdup(unpack_sql_state(sqlstate));
}

/* Every code that this server defines, as a list of integers. */
List *
server_sqlstates(void)
{
	List *sqlstates = NIL;
	ListCell *cell;

	foreach (cell, server_conditions())
		sqlstates = lappend_int(sqlstates, ((NamedSqlstate *) lfirst(cell))->sqlstate);
	return sqlstates;
}
