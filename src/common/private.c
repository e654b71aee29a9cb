/*
 * private.c
 *	  Functions whose arguments must stay out of the server's log.
 */
#include "postgres.h"

#include "common/private.h"

/* The context goes too, since it quotes the statements of any calling function. */
static void
hide_statement(void *arg)
{
	errhidestmt(true);
	errhidecontext(true);
}

Datum
call_privately(PGFunction body, FunctionCallInfo fcinfo)
{
	ErrorContextCallback context = {error_context_stack, hide_statement};
	Datum result;

	error_context_stack = &context;
	result = body(fcinfo);
	error_context_stack = context.previous;
	return result;
}
