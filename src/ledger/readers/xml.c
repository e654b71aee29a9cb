/*
 * xml.c
 *	  Streams the chosen elements of an XML file.
 *
 * An error must not jump through libxml2.  So its callbacks only queue events,
 * or stop the parser, and the queue is handled after each piece of the file.
 */
#include "postgres.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include "utils/memutils.h"

#include "ledger/import/fingerprint.h"
#include "ledger/readers/xml.h"

#define PIECE_SIZE (32 * 1024)
#define NO_ELEMENT (-1)

/* The shortest element, <a/>, makes two events.  One more element may have begun in the piece
 * before. */
#define MAX_EVENTS (PIECE_SIZE / 2 + 2 * XML_MAX_DEPTH)

typedef struct Level
{
	int element;
	int line;
	Fingerprint outer_digest;
} Level;

typedef struct Stream
{
	const XmlRequest *request;
	int *first_child; /* of each element */
	int *next_sibling;
	xmlParserCtxtPtr parser;
	MemoryContextCallback cleanup;
	const char *refusal; /* why a callback stopped the parser */
	int silent_bytes;	 /* fed since the last tag */

	Level levels[XML_MAX_DEPTH + 1];
	int depth;
	bool in_leaf;
	char attribute[CURRENCY_SIZE];
	Fingerprint digest;

	XmlEvent events[MAX_EVENTS];
	int nevents;

	/* The texts of the queued events, then from text_start that of the open element. */
	char texts[XML_MAX_TEXT_BYTES + 4 * PIECE_SIZE];
	int text_start;
	int text_end;
} Stream;

static void
stop(Stream *stream, const char *refusal)
{
	stream->refusal = refusal;
	xmlStopParser(stream->parser);
}

static void
on_doctype(void *arg, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
	stop(arg, "a DOCTYPE is not allowed");
}

static int
find_element(const Stream *stream, int parent, const char *name)
{
	const XmlElement *elements = stream->request->elements;
	int element = parent == NO_ELEMENT ? 0 : stream->first_child[parent];

	while (element != NO_ELEMENT &&
		   (elements[element].name[0] != name[0] || strcmp(elements[element].name, name) != 0))
		element = stream->next_sibling[element];
	return element;
}

static void
queue_event(Stream *stream, bool opening, Span text)
{
	const Level *level = &stream->levels[stream->depth];
	XmlEvent *event = &stream->events[stream->nevents];

	if (stream->nevents == MAX_EVENTS)
	{
		stop(stream, "there are too many elements in one place");
		return;
	}
	event->element = level->element;
	event->opening = opening;
	event->cell =
		(Cell){text, level->line, span_of_string(stream->request->elements[level->element].name)};
	memcpy(event->attribute, stream->attribute, CURRENCY_SIZE);
	event->digest = stream->digest;
	stream->nevents++;
}

/* libxml2 gives five pointers for an attribute: the name first, and last the ends of the value. */
static void
keep_attribute(Stream *stream, int count, const xmlChar **attributes)
{
	stream->attribute[0] = '\0';
	for (int i = 0; i < count; i++, attributes += 5)
		if (strcmp((const char *) attributes[0], stream->request->attribute) == 0 &&
			attributes[4] - attributes[3] < CURRENCY_SIZE)
		{
			memcpy(stream->attribute, attributes[3], attributes[4] - attributes[3]);
			stream->attribute[attributes[4] - attributes[3]] = '\0';
			stream->digest = fingerprint_add(stream->digest, span_of_string(stream->attribute));
		}
}

static void
on_start(void *arg, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int nnamespaces,
		 const xmlChar **namespaces, int nattributes, int ndefaulted, const xmlChar **attributes)
{
	Stream *stream = arg;
	int parent = stream->levels[stream->depth].element;
	Level *level;

	if (stream->depth == XML_MAX_DEPTH)
	{
		stop(stream, "elements may nest at most " CppAsString2(XML_MAX_DEPTH) " deep");
		return;
	}
	level = &stream->levels[++stream->depth];
	*level = (Level){find_element(stream, parent, (const char *) name),
					 xmlSAX2GetLineNumber(stream->parser), stream->digest};
	stream->silent_bytes = 0;
	stream->in_leaf = true;
	stream->text_end = stream->text_start;
	keep_attribute(stream, nattributes, attributes);

	if (level->element == NO_ELEMENT)
		return;
	if (stream->request->elements[level->element].digested)
		stream->digest = NO_FINGERPRINT;
	if (stream->first_child[level->element] != NO_ELEMENT)
		queue_event(stream, true, NO_TEXT);
}

static void
on_text(void *arg, const xmlChar *text, int len)
{
	Stream *stream = arg;

	if (!stream->in_leaf)
		return;
	if (stream->text_end - stream->text_start + len > XML_MAX_TEXT_BYTES ||
		stream->text_end + len > sizeof(stream->texts))
	{
		stop(stream, "a value is too long");
		return;
	}
	memcpy(stream->texts + stream->text_end, text, len);
	stream->text_end += len;
}

static void
on_end(void *arg, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
	Stream *stream = arg;
	const Level *level = &stream->levels[stream->depth];
	Span text =
		trimmed((Span){stream->texts + stream->text_start, stream->text_end - stream->text_start});

	if (text.length > 0)
		stream->digest = fingerprint_add(stream->digest, text);
	if (level->element == NO_ELEMENT)
		stream->text_end = stream->text_start;
	else
	{
		queue_event(stream, false, text);
		stream->text_start = stream->text_end;
		if (stream->request->elements[level->element].digested)
			stream->digest = level->outer_digest;
	}
	stream->silent_bytes = 0;
	stream->in_leaf = false;
	stream->depth--;
}

static void
handle_events(Stream *stream)
{
	for (int i = 0; i < stream->nevents; i++)
		stream->request->handle(stream->request->arg, &stream->events[i]);
	stream->nevents = 0;

	stream->text_end -= stream->text_start;
	memmove(stream->texts, stream->texts + stream->text_start, stream->text_end);
	stream->text_start = 0;
}

/* An empty piece ends the file. */
static void
feed(Stream *stream, const char *piece, int len)
{
	bool failed = xmlParseChunk(stream->parser, piece, len, len == 0) != 0;
	const xmlError *error = xmlCtxtGetLastError(stream->parser);

	/* libxml2 takes quadratic time over one endless tag. */
	stream->silent_bytes += len;
	if (stream->silent_bytes > XML_MAX_TEXT_BYTES + PIECE_SIZE)
		stream->refusal = "a value or a tag is too long";
	if (stream->refusal)
		ereport(ERROR, errcode(ERRCODE_INVALID_XML_DOCUMENT),
				errmsg("line %d: %s", stream->levels[stream->depth].line, stream->refusal));
	if (failed || !stream->parser->wellFormed)
		ereport(ERROR, errcode(ERRCODE_INVALID_XML_DOCUMENT),
				errmsg("line %d: the file is %s", error ? error->line : 1,
					   len == 0 && stream->depth > 0 ? "cut off" : "not well-formed XML"),
				len > 0 && error && error->message
					? errdetail("%s", shown((Span){error->message, strcspn(error->message, "\n")}))
					: 0);
	handle_events(stream);
}

static void
link_elements(Stream *stream)
{
	int count = stream->request->nelements;

	stream->first_child = memset(palloc(sizeof(int) * count), NO_ELEMENT, sizeof(int) * count);
	stream->next_sibling = memset(palloc(sizeof(int) * count), NO_ELEMENT, sizeof(int) * count);
	for (int element = count - 1; element > 0; element--)
	{
		int parent = stream->request->elements[element].parent;

		stream->next_sibling[element] = stream->first_child[parent];
		stream->first_child[parent] = element;
	}
}

static void
free_parser(void *parser)
{
	xmlFreeParserCtxt(parser);
}

/* The parser lasts as long as the current memory context. */
static Stream *
open_stream(const XmlRequest *request, bool ignore_declared_encoding)
{
	xmlSAXHandler callbacks = {.initialized = XML_SAX2_MAGIC,
							   .internalSubset = on_doctype,
							   .startElementNs = on_start,
							   .endElementNs = on_end,
							   .characters = on_text,
							   .ignorableWhitespace = on_text,
							   .cdataBlock = on_text};
	Stream *stream = palloc(sizeof(Stream));

	memset(stream, 0, offsetof(Stream, events));
	stream->nevents = stream->text_start = stream->text_end = 0;
	stream->request = request;
	stream->levels[0] = (Level){NO_ELEMENT, 1};
	link_elements(stream);

	xmlInitParser();
	stream->parser = xmlCreatePushParserCtxt(&callbacks, stream, NULL, 0, NULL);
	if (stream->parser == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	stream->cleanup = (MemoryContextCallback){free_parser, stream->parser};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &stream->cleanup);
	xmlCtxtUseOptions(stream->parser, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
										  (ignore_declared_encoding ? XML_PARSE_IGNORE_ENC : 0));
	return stream;
}

/* With no encoding named, the file's own declaration counts. */
void
xml_stream(const Source *source, const char *encoding, const XmlRequest *request)
{
	Stream *stream = open_stream(request, encoding != NULL);
	Decoder *decoder = encoding ? decoder_open(source, encoding) : NULL;
	char *piece = palloc(PIECE_SIZE);
	int64 offset = 0;
	int len;

	do
	{
		len = decoder ? decoder_read(decoder, piece, PIECE_SIZE)
					  : source_read(source, offset, piece, PIECE_SIZE);
		offset += len;
		feed(stream, piece, len);
	} while (len > 0);
}
