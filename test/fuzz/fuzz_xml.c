/*
 * fuzz_xml.c
 *	  Events must be valid UTF-8, and a good document's must not depend on how it arrives.
 *
 * Sources: common/xml.c ledger/fingerprint.c
 */
#include "fuzz.h"

#include "mb/pg_wchar.h"

#include "common/xml.h"
#include "ledger/fingerprint.h"

static const XmlElement elements[] = {
	{0, "Stmt|Rpt"},
	{0, "Ntry"},
	{1, "Amt", .or_in_grandparent = true},
};

static Fingerprint
add_text(Fingerprint digest, Span text)
{
	if (text.length == 0)
		return digest;
	CHECK(pg_encoding_verifymbstr(PG_UTF8, text.data, text.length) == text.length);

	/* libxml2 leaves a CR as it is where a piece ends with it. */
	return fingerprint_add(digest, take_while(&text, is_letter));
}

/* A digest of all events.  False if the document is bad. */
static bool
read_events(Span document, int size, Fingerprint *digest)
{
	XmlReader *reader = xml_open(&(XmlRequest){.read = fuzz_read_piece,
											   .input = &(Pieces){document, size},
											   .elements = elements,
											   .nelements = lengthof(elements),
											   .attributes = {"Ccy"},
											   .report_unlisted = true,
											   .soft_errors = true});
	const XmlEvent *event;

	*digest = NO_FINGERPRINT;
	while ((event = xml_next(reader)))
	{
		CHECK(event->element >= XML_UNLISTED && event->element < (int) lengthof(elements));
		*digest = add_text(*digest, span_of_string(event->name));
		*digest = add_text(*digest, event->opening ? event->attributes[0] : event->text);
	}
	return xml_problem(reader) == NULL;
}

/* The first byte chooses the size of the pieces. */
static void
check_document(Span document)
{
	int size = (unsigned char) peek(take_bytes(&document, 1)) + 1;
	Fingerprint at_once;
	Fingerprint in_pieces;
	bool is_good = read_events(document, PG_INT32_MAX, &at_once);

	if (read_events(document, size, &in_pieces) && is_good)
		CHECK(fingerprint_compare(&at_once, &in_pieces) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CHECK(size == 0 || fuzz_try(check_document, data, size));
	return 0;
}
