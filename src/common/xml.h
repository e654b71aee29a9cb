/*
 * xml.h
 *	  Streams the chosen elements of an XML document.
 */
#ifndef BATCHRECON_XML_H
#define BATCHRECON_XML_H

#include "common/span.h"

#define XML_MAX_DEPTH 64
#define XML_MAX_TEXT_BYTES (256 * 1024)
#define XML_MAX_ATTRIBUTES 4

/* Stands for every element that is not listed. */
#define XML_UNLISTED (-1)

/*
 * An element to look out for.  Its number is its place in an array.  Number 0 is
 * found at any depth, the others only directly inside their parents.
 */
typedef struct XmlElement
{
	int parent;
	const char *name;		/* without a namespace; "Stmt|Rpt" stands for either */
	bool or_in_grandparent; /* its parent is a wrapper that a document may leave out */
} XmlElement;

typedef struct XmlRequest
{
	/* Fills the buffer with up to size bytes of the document, and returns 0 at its end. */
	int (*read)(void *input, char *buffer, int size);
	void *input;
	bool is_utf8; /* whatever encoding the document declares */

	const XmlElement *elements;
	int nelements;
	const char *attributes[XML_MAX_ATTRIBUTES]; /* to look out for, without a namespace */
	bool report_unlisted; /* those that have text or one of these attributes */
	bool soft_errors;	  /* a bad document ends the events, and xml_problem() says why */
} XmlRequest;

/*
 * Every listed element gives a closing event.  It gives an opening event first
 * if it has listed children, or one of the wanted attributes.  All text is valid
 * UTF-8, is not trimmed, and lasts until the next call of xml_next().
 */
typedef struct XmlEvent
{
	int element;
	bool opening;
	int line;							 /* where the element starts */
	const char *name;					 /* NULL if it is not listed */
	Span text;							 /* on closing; empty if it has child elements */
	Span attributes[XML_MAX_ATTRIBUTES]; /* on opening; without data if absent */
} XmlEvent;

typedef struct XmlReader XmlReader;

extern XmlReader *xml_open(const XmlRequest *request);
extern const XmlEvent *xml_next(XmlReader *reader);
extern const char *xml_problem(const XmlReader *reader);
extern int xml_read_span(void *span, char *buffer, int size);

#endif
