/*
 * template.c
 *	  Fills an HTML template with values, which always stay text.
 *
 * The tags follow Mustache's, less any that could write a value as markup:
 *
 *	 {{name}}							the value; a number in groups of three digits
 *	 {{#name}}..{{/name}}				if the value is set
 *	 {{^name}}..{{/name}}				if it is not: null, false or zero
 *	 {{#each name}}..{{/each name}}		for each object of a list; null is an empty list
 *
 * Inside a list, names are those of the list's object.  The page is plain
 * ASCII, so that it reads the same however it is saved or mailed.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "monitor/template.h"

#define REPLACEMENT_CHARACTER 0xFFFD
#define EACH "#each "

/*
 * The code point of a character that is not ASCII, and its length in bytes.  A
 * database may hold what Unicode lacks: 0x81 in WIN1252, anything in SQL_ASCII.
 */
static pg_wchar
read_character(const char *text, int available, int *length)
{
	int encoding = GetDatabaseEncoding();
	unsigned char utf8[MAX_CONVERSION_GROWTH * MAX_MULTIBYTE_CHAR_LEN + 1];
	Oid conversion;

	if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
	{
		int verified = pg_encoding_verifymbchar(PG_UTF8, text, available);

		*length = Max(verified, 1);
		return verified > 0 ? utf8_to_unicode((const unsigned char *) text) : REPLACEMENT_CHARACTER;
	}

	*length = Min(pg_encoding_mblen(encoding, text), available);
	conversion = FindDefaultConversionProc(encoding, PG_UTF8);
	if (OidIsValid(conversion) &&
		pg_do_encoding_conversion_buf(conversion, encoding, PG_UTF8, (unsigned char *) text,
									  *length, utf8, sizeof(utf8), true) == *length)
		return utf8_to_unicode(utf8);
	return REPLACEMENT_CHARACTER;
}

static void
append_text(StringInfo page, const char *text, int size)
{
	for (int at = 0, length; at < size; at += length)
	{
		pg_wchar code = (unsigned char) text[at];

		CHECK_FOR_INTERRUPTS();
		length = 1;
		if (IS_HIGHBIT_SET(code))
			code = read_character(text + at, size - at, &length);

		if (code < ' ' || code > '~' || strchr("&<>\"'", (int) code))
			appendStringInfo(page, "&#%u;", code);
		else
			appendStringInfoChar(page, (char) code);
	}
}

static char *
number_digits(const JsonbValue *number)
{
	return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number->val.numeric)));
}

static void
append_number(StringInfo page, const char *digits)
{
	if (*digits == '-')
	{
		appendStringInfoString(page, "&minus;");
		digits++;
	}
	for (size_t whole = strspn(digits, "0123456789"); whole > 0; whole--)
	{
		appendStringInfoChar(page, *digits++);
		if (whole > 1 && whole % 3 == 1)
			appendStringInfoChar(page, ',');
	}
	appendStringInfoString(page, digits);
}

static void
append_value(StringInfo page, const JsonbValue *value)
{
	if (value->type == jbvString)
		append_text(page, value->val.string.val, value->val.string.len);
	else if (value->type == jbvNumeric)
		append_number(page, number_digits(value));
	else if (value->type != jbvNull)
		elog(ERROR, "a template can write only text and numbers");
}

static bool
is_set(const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvNull:
			return false;
		case jbvBool:
			return value->val.boolean;
		case jbvNumeric:
			return strpbrk(number_digits(value), "123456789") != NULL;
		default:
			return true;
	}
}

static JsonbValue *
value_named(JsonbContainer *object, const char *name)
{
	JsonbValue *value = getKeyJsonValueFromContainer(object, name, (int) strlen(name), NULL);

	if (value == NULL)
		elog(ERROR, "the template names \"%s\", which has no value", name);
	return value;
}

static const char *
find(const char *template, const char *wanted)
{
	const char *found = strstr(template, wanted);

	if (found == NULL)
		elog(ERROR, "the template lacks \"%s\"", wanted);
	return found;
}

static void fill(StringInfo page, const char *template, JsonbContainer *object);

static void
fill_each(StringInfo page, const char *section, const JsonbValue *list)
{
	if (list->type == jbvNull)
		return;
	Assert(list->type == jbvBinary && JsonContainerIsArray(list->val.binary.data));
	for (uint32 i = 0; i < JsonContainerSize(list->val.binary.data); i++)
		fill(page, section,
			 getIthJsonbValueFromContainer(list->val.binary.data, i)->val.binary.data);
}

/* Takes the template from just after a section's opening tag.  Returns what follows its end. */
static const char *
fill_section(StringInfo page, const char *template, const char *tag, JsonbContainer *object)
{
	const char *closing_tag = psprintf("{{/%s}}", tag + 1);
	const char *end = find(template, closing_tag);
	const char *section = pnstrdup(template, end - template);

	if (strncmp(tag, EACH, strlen(EACH)) == 0)
		fill_each(page, section, value_named(object, tag + strlen(EACH)));
	else if (is_set(value_named(object, tag + 1)) == (tag[0] == '#'))
		fill(page, section, object);
	return end + strlen(closing_tag);
}

static void
fill(StringInfo page, const char *template, JsonbContainer *object)
{
	const char *opening;

	while ((opening = strstr(template, "{{")) != NULL)
	{
		const char *closing = find(opening, "}}");
		const char *tag = pnstrdup(opening + 2, closing - opening - 2);

		appendBinaryStringInfo(page, template, (int) (opening - template));
		template = closing + 2;
		if (tag[0] == '#' || tag[0] == '^')
			template = fill_section(page, template, tag, object);
		else
			append_value(page, value_named(object, tag));
	}
	appendStringInfoString(page, template);
}

/* The template is ours, never a user's.  No section may lie inside one of the same name. */
void
template_fill(StringInfo page, const char *template, Jsonb *values)
{
	fill(page, template, &values->root);
}
