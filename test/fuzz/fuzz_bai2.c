/*
 * fuzz_bai2.c
 *	  Records must not depend on how the text arrives, and taking their fields must end.
 *
 * Sources: ledger/files/lines.c ledger/files/bai2_records.c
 */
#include "fuzz.h"

#include "ledger/files/bai2_records.h"

static void
check_fields(Span record)
{
	/* In memory of its own size, so that ASan sees a read past its end. */
	Span fields = {memcpy(palloc(record.length), record.data, record.length), record.length};

	while (fields.length > 0)
	{
		int before = fields.length;

		fuzz_touch(bai2_take_field(&fields));
		bai2_take_funds_type(&fields);
		CHECK(fields.length >= 0 && fields.length < before);
	}
}

/* The first byte chooses the size of the pieces, and the length of a full record. */
static void
check_file(Span file)
{
	int size = (unsigned char) peek(take_bytes(&file, 1)) + 1;
	Bai2Records a = bai2_records_open(fuzz_read_piece, &(Pieces){file, PG_INT32_MAX});
	Bai2Records b = bai2_records_open(fuzz_read_piece, &(Pieces){file, size});

	a.full_length = b.full_length = size;
	while (bai2_records_next(&a))
	{
		CHECK(bai2_records_next(&b) && a.code == b.code && a.line == b.line && a.count == b.count);
		CHECK(span_equal(a.fields, b.fields));
		check_fields(a.fields);
	}
	CHECK(!bai2_records_next(&b) && a.problem == b.problem);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CHECK(size == 0 || fuzz_try(check_file, data, size));
	return 0;
}
