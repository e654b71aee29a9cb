/*
 * server.c
 *	  The little that the parsers need of a server: memory, and errors.
 *
 * The rest, such as StringInfo, comes from PostgreSQL's libraries for clients.
 */
#include "fuzz.h"

#include <setjmp.h>

#include "miscadmin.h"

/* Each allocation is malloc's own, so that ASan sees its end. */
typedef struct Allocation
{
	struct Allocation *previous;
	struct Allocation *next;
} Allocation;

static Allocation allocations = {&allocations, &allocations};
static MemoryContextCallback *callbacks;
static jmp_buf *on_error;

MemoryContext CurrentMemoryContext;
volatile sig_atomic_t InterruptPending;

static void *
remember(Allocation *allocation)
{
	*allocation = (Allocation){&allocations, allocations.next};
	allocation->next->previous = allocations.next = allocation;
	return allocation + 1;
}

static Allocation *
forget(void *pointer)
{
	Allocation *allocation = (Allocation *) pointer - 1;

	allocation->previous->next = allocation->next;
	allocation->next->previous = allocation->previous;
	return allocation;
}

void *
palloc(Size size)
{
	return remember(malloc(sizeof(Allocation) + size));
}

void *
palloc0(Size size)
{
	return memset(palloc(size), 0, size);
}

void *
repalloc(void *pointer, Size size)
{
	return remember(realloc(forget(pointer), sizeof(Allocation) + size));
}

void
pfree(void *pointer)
{
	free(forget(pointer));
}

char *
pnstrdup(const char *in, Size len)
{
	len = strnlen(in, len);
	return memcpy(palloc0(len + 1), in, len);
}

char *
pstrdup(const char *in)
{
	return pnstrdup(in, strlen(in));
}

void
MemoryContextRegisterResetCallback(MemoryContext context, MemoryContextCallback *cb)
{
	cb->next = callbacks;
	callbacks = cb;
}

void
ProcessInterrupts(void)
{
}

bool
errstart(int elevel, const char *domain)
{
	return elevel >= ERROR;
}

bool
errstart_cold(int elevel, const char *domain)
{
	return errstart(elevel, domain);
}

int
errcode(int sqlerrcode)
{
	return 0;
}

int
errmsg(const char *fmt, ...)
{
	return 0;
}

int
errdetail(const char *fmt, ...)
{
	return 0;
}

int
errhint(const char *fmt, ...)
{
	return 0;
}

/* elog() is for bugs, so no input may reach it. */
int
errmsg_internal(const char *fmt, ...)
{
	abort();
}

void
errfinish(const char *filename, int lineno, const char *funcname)
{
	CHECK(on_error != NULL);
	longjmp(*on_error, 1);
}

static void
free_everything(void)
{
	for (; callbacks; callbacks = callbacks->next)
		callbacks->func(callbacks->arg);
	for (Allocation *next, *allocation = allocations.next; allocation != &allocations;
		 allocation = next)
	{
		next = allocation->next;
		free(allocation);
	}
	allocations = (Allocation){&allocations, &allocations};
}

/* Runs a check as a transaction would, and frees its memory.  False if it raised an error. */
bool
fuzz_try(void (*check)(Span input), const uint8_t *data, size_t size)
{
	static jmp_buf jump;
	volatile bool passed = false;

	on_error = &jump;
	if (setjmp(jump) == 0)
	{
		check((Span){(const char *) data, (int) size});
		passed = true;
	}
	on_error = NULL;
	free_everything();
	return passed;
}

int
fuzz_read_piece(void *pieces, char *buffer, int size)
{
	Pieces *input = pieces;
	Span piece = take_bytes(&input->rest, Min(Min(size, input->size), input->rest.length));

	memcpy(buffer, piece.data, piece.length);
	return piece.length;
}

/* Reads all of a span, so that ASan checks it. */
void
fuzz_touch(Span text)
{
	volatile char sink;

	CHECK(text.length >= 0);
	for (int i = 0; i < text.length; i++)
		sink = text.data[i];
	(void) sink;
}
