/*
 * xml.h
 *	  Streams the chosen elements of an XML file.
 */
#ifndef BATCHRECON_LEDGER_XML_H
#define BATCHRECON_LEDGER_XML_H

#include "ledger/readers/reading.h"

#define XML_MAX_DEPTH 64
#define XML_MAX_TEXT_BYTES (256 * 1024)

/*
 * An element to look out for, by its name without the namespace.  Its number is
 * its place in an array.  Number 0 is found at any depth, the others only in their parents.
 */
typedef struct XmlElement
{
	int parent;
	const char *name;
	bool digested; /* start a new digest of the content here */
} XmlElement;

typedef struct XmlEvent
{
	int element;
	bool opening; /* or else closing, and only then is there text */
	Cell cell;
	char attribute[CURRENCY_SIZE];
	Fingerprint digest; /* of all text so far in the innermost element that is digested */
} XmlEvent;

typedef struct XmlRequest
{
	const XmlElement *elements;
	int nelements;
	const char *attribute; /* the one that events carry */
	void (*handle)(void *arg, const XmlEvent *event);
	void *arg;
} XmlRequest;

extern void xml_stream(const Source *source, const char *encoding, const XmlRequest *request);

#endif
