/*
 * xml.c
 *	  Streams the chosen elements of an XML document.
 *
 * An error must not jump through libxml2.  So its callbacks only queue events,
 * or stop the parser.  The caller empties the queue, and then the parser is fed
 * the next piece of the document.
 */
#include "postgres.h"

#include <libxml/SAX2.h>
#include <libxml/globals.h>
#include <libxml/parser.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "common/xml.h"

#define PIECE_SIZE (16 * 1024)
#define MAX_DETAIL_BYTES 100

/* The shortest element, <a/>, makes two events.  Every open element may close in a piece too. */
#define MAX_EVENTS (PIECE_SIZE / 2 + 2 * XML_MAX_DEPTH)

/* One value that began in earlier pieces, and a piece that has grown by being made UTF-8. */
#define TEXTS_SIZE (XML_MAX_TEXT_BYTES + 4 * PIECE_SIZE)

/* One name of a listed element. */
typedef struct XmlName
{
	const char *name;
	int element;
	const struct XmlName *next; /* under the same parent */
} XmlName;

typedef struct OpenElement
{
	const XmlName *listed; /* or NULL */
	int line;
} OpenElement;

struct XmlReader
{
	XmlRequest request;
	const XmlName *outermost; /* the names of element 0 */
	const XmlName **children; /* of each element */
	xmlParserCtxtPtr parser;
	MemoryContextCallback cleanup;
	char *piece;
	bool ended;
	int bytes_since_tag;
	const char *refusal; /* why a callback stopped the parser */
	const char *problem;

	OpenElement open[XML_MAX_DEPTH + 1];
	int depth;
	bool in_leaf;

	XmlEvent *events;
	int nevents;
	int next_event;

	/* The texts of the queued events, then from text_start that of the open element. */
	char *texts;
	int text_start;
	int text_end;
};

static void
stop_parser(XmlReader *reader, const char *refusal)
{
	reader->refusal = refusal;
	xmlStopParser(reader->parser);
}

static void
on_doctype(void *arg, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
	stop_parser(arg, "a DOCTYPE is not allowed");
}

static const XmlName *
find_name(const XmlReader *reader, const XmlName *parent, const char *name)
{
	const XmlName *candidate = parent ? reader->children[parent->element] : reader->outermost;

	while (candidate && (candidate->name[0] != name[0] || strcmp(candidate->name, name) != 0))
		candidate = candidate->next;
	return candidate;
}

/* Queues an event for the innermost open element.  NULL if the queue is full. */
static XmlEvent *
queue_event(XmlReader *reader, bool opening)
{
	const OpenElement *open = &reader->open[reader->depth];
	XmlEvent *event;

	if (reader->nevents == MAX_EVENTS)
	{
		stop_parser(reader, "there are too many elements in one place");
		return NULL;
	}
	event = &reader->events[reader->nevents++];
	event->element = open->listed ? open->listed->element : XML_UNLISTED;
	event->name = open->listed ? open->listed->name : NULL;
	event->opening = opening;
	event->line = open->line;
	event->text = (Span){"", 0};
	return event;
}

static void
append_text(XmlReader *reader, const xmlChar *text, int length)
{
	if (reader->text_end - reader->text_start + length > XML_MAX_TEXT_BYTES ||
		reader->text_end + length > TEXTS_SIZE)
	{
		stop_parser(reader, "a value is too long");
		return;
	}
	memcpy(reader->texts + reader->text_end, text, length);
	reader->text_end += length;
}

/* Ends the text that was appended.  libxml2 2.9 lets overlong UTF-8 through, so it is checked. */
static Span
finish_text(XmlReader *reader)
{
	Span text = {reader->texts + reader->text_start, reader->text_end - reader->text_start};

	reader->text_start = reader->text_end;
	if (text.length > 0 && pg_encoding_verifymbstr(PG_UTF8, text.data, text.length) < text.length)
		stop_parser(reader, "the file is not valid UTF-8 text");
	return text;
}

/* How libxml2 passes an attribute. */
typedef struct SaxAttribute
{
	const xmlChar *name;
	const xmlChar *prefix;
	const xmlChar *uri;
	const xmlChar *value;
	const xmlChar *value_end;
} SaxAttribute;

/* Copies the wanted attributes.  False if there are none. */
static bool
copy_attributes(XmlReader *reader, const SaxAttribute *attributes, int count, Span *values)
{
	const char *const *wanted = reader->request.attributes;
	bool found = false;

	for (const SaxAttribute *attribute = attributes; count-- > 0; attribute++)
		for (int i = 0; i < XML_MAX_ATTRIBUTES && wanted[i]; i++)
			if (strcmp((const char *) attribute->name, wanted[i]) == 0)
			{
				append_text(reader, attribute->value, attribute->value_end - attribute->value);
				values[i] = finish_text(reader);
				found = true;
			}
	return found;
}

static void
on_start(void *arg, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int nnamespaces,
		 const xmlChar **namespaces, int nattributes, int ndefaulted, const xmlChar **attributes)
{
	XmlReader *reader = arg;
	const XmlName *listed =
		find_name(reader, reader->open[reader->depth].listed, (const char *) name);
	Span values[XML_MAX_ATTRIBUTES] = {{NULL}};
	XmlEvent *event;

	if (reader->depth == XML_MAX_DEPTH)
	{
		stop_parser(reader, "elements may nest at most " CppAsString2(XML_MAX_DEPTH) " deep");
		return;
	}
	reader->open[++reader->depth] = (OpenElement){listed, xmlSAX2GetLineNumber(reader->parser)};
	reader->bytes_since_tag = 0;
	reader->in_leaf = true;
	reader->text_end = reader->text_start;

	if (!listed && !reader->request.report_unlisted)
		return;
	if (!copy_attributes(reader, (const SaxAttribute *) attributes, nattributes, values) &&
		!(listed && reader->children[listed->element]))
		return;
	event = queue_event(reader, true);
	if (event)
		memcpy(event->attributes, values, sizeof(values));
}

static void
on_text(void *arg, const xmlChar *text, int length)
{
	XmlReader *reader = arg;

	if (reader->in_leaf)
		append_text(reader, text, length);
}

static void
on_end(void *arg, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
	XmlReader *reader = arg;
	bool has_text = reader->text_end > reader->text_start;

	if (reader->open[reader->depth].listed || (has_text && reader->request.report_unlisted))
	{
		XmlEvent *event = queue_event(reader, false);

		if (event)
			event->text = finish_text(reader);
	}
	reader->text_end = reader->text_start;
	reader->bytes_since_tag = 0;
	reader->in_leaf = false;
	reader->depth--;
}

/* Whether the error is const depends on the version of libxml2. */
static void
ignore_error(void *context, void *error)
{
}

static void
ignore_message(void *context, const char *format, ...)
{
}

/* Without handlers of ours, libxml2 prints errors of encoding into the server's log. */
static bool
parse_piece(XmlReader *reader, int length)
{
	xmlStructuredErrorFunc error_handler = xmlStructuredError;
	void *error_context = xmlStructuredErrorContext;
	xmlGenericErrorFunc message_handler = xmlGenericError;
	void *message_context = xmlGenericErrorContext;
	int status;

	xmlSetStructuredErrorFunc(NULL, (xmlStructuredErrorFunc) ignore_error);
	xmlSetGenericErrorFunc(NULL, ignore_message);
	status = xmlParseChunk(reader->parser, reader->piece, length, length == 0);
	xmlSetGenericErrorFunc(message_context, message_handler);
	xmlSetStructuredErrorFunc(error_context, error_handler);
	return status == 0 && reader->parser->wellFormed;
}

/* The first line of libxml2's message.  It may quote the document, so only ASCII is kept. */
static char *
printable_message(const char *message)
{
	char *line = pnstrdup(message, Min(strcspn(message, "\n"), MAX_DETAIL_BYTES));

	for (char *c = line; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return line;
}

static void
refuse_document(XmlReader *reader)
{
	const xmlError *error = xmlCtxtGetLastError(reader->parser);
	int line = error && error->line > 0 ? error->line : xmlSAX2GetLineNumber(reader->parser);
	const char *cause = "the file is not well-formed XML";
	const char *detail = NULL;

	if (reader->refusal)
	{
		cause = reader->refusal;
		line = reader->depth > 0 ? reader->open[reader->depth].line : line;
	}
	else if (reader->ended && reader->depth > 0)
		cause = "the file is cut off";
	else if (!reader->ended && error && error->message)
		detail = printable_message(error->message);

	reader->problem = psprintf("line %d: %s", line, cause);
	reader->ended = true;
	reader->nevents = 0;
	if (!reader->request.soft_errors)
		ereport(ERROR, errcode(ERRCODE_INVALID_XML_DOCUMENT), errmsg("%s", reader->problem),
				detail ? errdetail("%s", detail) : 0);
}

static void
refill_queue(XmlReader *reader)
{
	int length = reader->request.read(reader->request.input, reader->piece, PIECE_SIZE);
	bool well_formed;

	CHECK_FOR_INTERRUPTS();
	reader->nevents = reader->next_event = 0;
	reader->text_end -= reader->text_start;
	memmove(reader->texts, reader->texts + reader->text_start, reader->text_end);
	reader->text_start = 0;

	reader->ended = length == 0;
	well_formed = parse_piece(reader, length);

	/* libxml2 takes quadratic time over one endless tag. */
	reader->bytes_since_tag += length;
	if (reader->bytes_since_tag > XML_MAX_TEXT_BYTES + PIECE_SIZE)
		reader->refusal = "a value or a tag is too long";
	if (reader->refusal || !well_formed)
		refuse_document(reader);
}

/* NULL after the last event. */
const XmlEvent *
xml_next(XmlReader *reader)
{
	while (reader->next_event >= reader->nevents)
	{
		if (reader->ended)
			return NULL;
		refill_queue(reader);
	}
	return &reader->events[reader->next_event++];
}

/* Why the events ended early, as in "line 3: the file is cut off"; NULL if they did not. */
const char *
xml_problem(const XmlReader *reader)
{
	return reader->problem;
}

/* An XmlRequest's read function for a document in memory.  It uses the Span up. */
int
xml_read_span(void *span, char *buffer, int size)
{
	Span *rest = span;
	int count = Min(size, rest->length);

	if (count == 0)
		return 0;
	memcpy(buffer, rest->data, count);
	rest->data += count;
	rest->length -= count;
	return count;
}

static void
add_names(const XmlName **list, const XmlElement *elements, int element)
{
	char *rest = NULL;

	for (char *word = strtok_r(pstrdup(elements[element].name), "|", &rest); word;
		 word = strtok_r(NULL, "|", &rest))
	{
		XmlName *name = palloc(sizeof(XmlName));

		*name = (XmlName){word, element, *list};
		*list = name;
	}
}

static void
list_names(XmlReader *reader)
{
	const XmlElement *elements = reader->request.elements;

	reader->children = palloc0(sizeof(XmlName *) * reader->request.nelements);
	add_names(&reader->outermost, elements, 0);
	for (int element = reader->request.nelements - 1; element > 0; element--)
	{
		int parent = elements[element].parent;

		add_names(&reader->children[parent], elements, element);
		if (elements[element].or_in_grandparent)
			add_names(&reader->children[elements[parent].parent], elements, element);
	}
}

static void
free_parser(void *parser)
{
	xmlFreeParserCtxt(parser);
}

/* The reader lasts as long as the current memory context. */
XmlReader *
xml_open(const XmlRequest *request)
{
	xmlSAXHandler callbacks = {.initialized = XML_SAX2_MAGIC,
							   .internalSubset = on_doctype,
							   .startElementNs = on_start,
							   .endElementNs = on_end,
							   .characters = on_text,
							   .ignorableWhitespace = on_text,
							   .cdataBlock = on_text};
	XmlReader *reader = palloc0(sizeof(XmlReader));

	/* With no DOCTYPE there are no entities of the document's own: NOENT only reads &amp;. */
	int options = XML_PARSE_NOENT | XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING;

	reader->request = *request;
	reader->piece = palloc(PIECE_SIZE);
	reader->events = palloc(sizeof(XmlEvent) * MAX_EVENTS);
	reader->texts = palloc(TEXTS_SIZE);
	list_names(reader);

	xmlInitParser();
	reader->parser = xmlCreatePushParserCtxt(&callbacks, reader, NULL, 0, NULL);
	if (reader->parser == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	reader->cleanup = (MemoryContextCallback){free_parser, reader->parser};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &reader->cleanup);
	xmlCtxtUseOptions(reader->parser, options | (request->is_utf8 ? XML_PARSE_IGNORE_ENC : 0));
	return reader;
}
