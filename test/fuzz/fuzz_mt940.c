/*
 * fuzz_mt940.c
 *	  Fields must not depend on how the text arrives, and no part of one may lie outside it.
 *
 * Sources: ledger/files/lines.c ledger/files/mt940_fields.c ledger/files/bank_text.c
 */
#include "fuzz.h"

#include "ledger/files/bank_text.h"
#include "ledger/files/mt940_fields.h"

static void
check_entry(Span field)
{
	Mt940Entry entry;

	if (!mt940_parse_entry(field, &entry))
		return;
	CHECK(entry.value_date.length == 6 && has_digit(entry.amount));
	CHECK(entry.entry_date.length == 0 || entry.entry_date.length == 4);
	fuzz_touch(entry.type);
	fuzz_touch(entry.customer_reference);
	fuzz_touch(entry.bank_reference);
	fuzz_touch(entry.details);
}

static void
check_text(Span field)
{
	Span text = mt940_text_unwrap(field, palloc(2 * (Size) field.length));
	Span id = tagged_value(text, "EREF");

	CHECK(text.length <= field.length);
	fuzz_touch(text);
	fuzz_touch(mt940_text_code(field));
	CHECK(id.data == NULL || !memchr(id.data, '\n', id.length));
}

/* The first byte chooses the size of the pieces. */
static void
check_file(Span file)
{
	int size = (unsigned char) peek(take_bytes(&file, 1)) + 1;
	Mt940Fields a = mt940_fields_open(fuzz_read_piece, &(Pieces){file, PG_INT32_MAX});
	Mt940Fields b = mt940_fields_open(fuzz_read_piece, &(Pieces){file, size});

	while (mt940_fields_next(&a))
	{
		/* In memory of its own size, so that ASan sees a read past its end. */
		Span field = {memcpy(palloc(a.value.length), a.value.data, a.value.length), a.value.length};

		CHECK(mt940_fields_next(&b) && a.tag == b.tag && a.line == b.line);
		CHECK(span_equal(a.value, b.value));
		check_entry(field);
		check_text(field);
	}
	CHECK(!mt940_fields_next(&b) && a.problem == b.problem);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CHECK(size == 0 || fuzz_try(check_file, data, size));
	return 0;
}
