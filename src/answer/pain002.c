/*
 * pain002.c
 *	  Reads a bank's ISO 20022 payment status report.
 *
 * A report has statuses at three levels: the group, which is the whole pain.001
 * message; each payment block in it; and each transaction in a block.  A level
 * without a status, or a rejection without a reason, has that of the level above.
 *
 * The batch's id must be the message's id or a block's.  An item keeps its id when
 * it is sent again, so a transaction's id alone does not tell which send is meant.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/memutils.h"

#include "answer/pain002.h"
#include "common/xml.h"

#define REPORT_ELEMENT "CstmrPmtStsRpt"

/* The code for "the reason is in the text that follows". */
#define NARRATIVE "NARR"

typedef enum ReportElement
{
	REPORT,
	GROUP,
	GROUP_ID,
	GROUP_STATUS,
	GROUP_REASONS,
	GROUP_REASON,
	GROUP_CODE,
	GROUP_TEXT,
	BLOCK,
	BLOCK_ID,
	BLOCK_SIZE,
	BLOCK_STATUS,
	BLOCK_REASONS,
	BLOCK_REASON,
	BLOCK_CODE,
	BLOCK_TEXT,
	TRANSACTION,
	TRANSACTION_ID,
	TRANSACTION_INSTRUCTION_ID,
	TRANSACTION_REFERENCE,
	TRANSACTION_STATUS,
	TRANSACTION_REASONS,
	TRANSACTION_REASON,
	TRANSACTION_CODE,
	TRANSACTION_TEXT,
	REPORT_ELEMENTS
} ReportElement;

static const XmlElement elements[REPORT_ELEMENTS] = {
	[REPORT] = {0, REPORT_ELEMENT},
	[GROUP] = {REPORT, "OrgnlGrpInfAndSts"},
	[GROUP_ID] = {GROUP, "OrgnlMsgId"},
	[GROUP_STATUS] = {GROUP, "GrpSts"},
	[GROUP_REASONS] = {GROUP, "StsRsnInf"},
	[GROUP_REASON] = {GROUP_REASONS, "Rsn"},
	[GROUP_CODE] = {GROUP_REASON, "Cd|Prtry"},
	[GROUP_TEXT] = {GROUP_REASONS, "AddtlInf"},
	[BLOCK] = {REPORT, "OrgnlPmtInfAndSts"},
	[BLOCK_ID] = {BLOCK, "OrgnlPmtInfId"},
	[BLOCK_SIZE] = {BLOCK, "OrgnlNbOfTxs"},
	[BLOCK_STATUS] = {BLOCK, "PmtInfSts"},
	[BLOCK_REASONS] = {BLOCK, "StsRsnInf"},
	[BLOCK_REASON] = {BLOCK_REASONS, "Rsn"},
	[BLOCK_CODE] = {BLOCK_REASON, "Cd|Prtry"},
	[BLOCK_TEXT] = {BLOCK_REASONS, "AddtlInf"},
	[TRANSACTION] = {BLOCK, "TxInfAndSts"},
	[TRANSACTION_ID] = {TRANSACTION, "OrgnlEndToEndId"},
	[TRANSACTION_INSTRUCTION_ID] = {TRANSACTION, "OrgnlInstrId"},
	[TRANSACTION_REFERENCE] = {TRANSACTION, "AcctSvcrRef"},
	[TRANSACTION_STATUS] = {TRANSACTION, "TxSts"},
	[TRANSACTION_REASONS] = {TRANSACTION, "StsRsnInf"},
	[TRANSACTION_REASON] = {TRANSACTION_REASONS, "Rsn"},
	[TRANSACTION_CODE] = {TRANSACTION_REASON, "Cd|Prtry"},
	[TRANSACTION_TEXT] = {TRANSACTION_REASONS, "AddtlInf"},
};

/* What the report says at one level.  A string that is empty was not given. */
typedef struct StatusLevel
{
	const struct StatusLevel *above;
	StringInfoData id;
	StringInfoData status;
	StringInfoData code;
	StringInfoData text;
} StatusLevel;

typedef struct ReportReader
{
	Answer *answer;
	const OutcomeMap *outcomes;
	char *batch_id;
	bool names_batch; /* some message or block did */

	StatusLevel group;
	StatusLevel block;
	StatusLevel transaction;
	bool block_has_batch_size;
	StringInfoData instruction_id;
	StringInfoData reference;

	/* What speaks for the items that no transaction names. */
	ItemResult of_message;
	ItemResult of_batch_block;	 /* a block that holds the whole batch */
	ItemResult of_partial_block; /* a block that holds some items, and does not say which */
} ReportReader;

/* Anything else, such as a gateway's receipt or error page, is left to the HTTP status. */
bool
looks_like_pain002(Span body)
{
	bool is_utf16 = body.length >= 2 && (memcmp(body.data, "\xFF\xFE", 2) == 0 ||
										 memcmp(body.data, "\xFE\xFF", 2) == 0);

	return is_utf16 || memmem(body.data, body.length, REPORT_ELEMENT, strlen(REPORT_ELEMENT));
}

/* Without the white space around it, no longer than a reason, and in the database's encoding. */
static char *
element_text(const XmlEvent *event)
{
	Span text = event->text;

	while (text.length > 0 && isspace((unsigned char) text.data[text.length - 1]))
		text.length--;
	while (text.length > 0 && isspace((unsigned char) text.data[0]))
		text = (Span){text.data + 1, text.length - 1};
	if (text.length == 0)
		return "";
	text.length = pg_encoding_mbcliplen(PG_UTF8, text.data, text.length, MAX_REASON_BYTES);
	return pg_any_to_server(span_string(text), text.length, PG_UTF8);
}

static void
set_string(StringInfo string, const char *value)
{
	resetStringInfo(string);
	appendStringInfoString(string, value);
}

static void
init_level(StatusLevel *level, const StatusLevel *above)
{
	level->above = above;
	initStringInfo(&level->id);
	initStringInfo(&level->status);
	initStringInfo(&level->code);
	initStringInfo(&level->text);
}

static void
clear_level(StatusLevel *level)
{
	resetStringInfo(&level->id);
	resetStringInfo(&level->status);
	resetStringInfo(&level->code);
	resetStringInfo(&level->text);
}

/* An ISO 20022 id holds 35 characters, so a batch's id usually comes without its hyphens. */
static bool
is_batch_id(const ReportReader *reader, const char *id)
{
	for (const char *wanted = reader->batch_id; *wanted; wanted++)
	{
		if (pg_ascii_tolower(*id) == (unsigned char) *wanted)
			id++;
		else if (*wanted != '-')
			return false;
	}
	return *id == '\0';
}

/* A duplicate's original may yet be paid, so such a code outweighs every other. */
static bool
leaves_in_doubt(const ReportReader *reader, const char *code)
{
	Outcome outcome = mapped_outcome(reader->outcomes, code);

	return outcome == OUTCOME_SUBMITTED || outcome == OUTCOME_UNKNOWN;
}

static void
add_code(const ReportReader *reader, StatusLevel *level, const char *code)
{
	if (level->code.len == 0 || leaves_in_doubt(reader, code))
		set_string(&level->code, code);
}

static void
add_text(StatusLevel *level, const char *text)
{
	if (level->text.len < MAX_REASON_BYTES)
		appendStringInfo(&level->text, level->text.len > 0 ? " %s" : "%s", text);
}

static char *
reason_text(const StatusLevel *level)
{
	if (level->text.len > 0 && strcmp(level->code.data, NARRATIVE) == 0)
		return psprintf(NARRATIVE ": %s", level->text.data);
	if (level->code.len > 0)
		return level->code.data;
	return level->text.len > 0 ? level->text.data : NULL;
}

/* OUTCOME_NONE if neither the level nor one above it has a status.  The reason is not copied. */
static ItemResult
level_result(const ReportReader *reader, const StatusLevel *level)
{
	const StatusLevel *stated = level; /* whose status counts */
	const StatusLevel *explained = level;
	ItemResult result = {OUTCOME_NONE};

	while (stated && stated->status.len == 0)
		stated = stated->above;
	if (stated == NULL)
		return result;

	for (const StatusLevel *above = level->above; above; above = above->above)
		if (strcmp(above->status.data, stated->status.data) == 0 &&
			(reason_text(explained) == NULL || leaves_in_doubt(reader, above->code.data)))
			explained = above;

	result.outcome = item_outcome(reader->outcomes, stated->status.data, explained->code.data);
	result.reason = reason_text(explained);
	if (result.reason == NULL && !outcome_is_success(result.outcome))
		result.reason = stated->status.data;
	return result;
}

static bool
message_is_batch(const ReportReader *reader)
{
	return is_batch_id(reader, reader->group.id.data);
}

static bool
block_is_batch(const ReportReader *reader)
{
	return is_batch_id(reader, reader->block.id.data) ||
		   (message_is_batch(reader) && reader->block_has_batch_size);
}

static void
end_transaction(ReportReader *reader)
{
	const char *id = reader->transaction.id.data;
	ItemResult result;

	if (!message_is_batch(reader) && !block_is_batch(reader))
		return;
	result = level_result(reader, &reader->transaction);
	if (result.outcome == OUTCOME_NONE)
		return;

	if (*id == '\0' || strcmp(id, "NOTPROVIDED") == 0)
		id = reader->instruction_id.data;
	if (reader->reference.len > 0)
		result.partner_reference = reader->reference.data;
	result.for_whole_batch = reader->transaction.status.len == 0;
	answer_add(reader->answer, id, result);
}

/* Two statuses for the same items must agree. */
static void
merge_result(ReportReader *reader, ItemResult *merged, ItemResult result)
{
	if (merged->outcome == OUTCOME_NONE)
		*merged = (ItemResult){result.outcome, answer_keep_reason(reader->answer, result.reason)};
	else if (result.outcome != OUTCOME_NONE && result.outcome != merged->outcome)
		*merged = DISAGREEING_RESULT;
}

static void
end_group(ReportReader *reader)
{
	if (!message_is_batch(reader))
		return;
	reader->names_batch = true;
	merge_result(reader, &reader->of_message, level_result(reader, &reader->group));
}

static void
end_block(ReportReader *reader)
{
	if (block_is_batch(reader))
	{
		reader->names_batch = true;
		merge_result(reader, &reader->of_batch_block, level_result(reader, &reader->block));
	}
	else if (message_is_batch(reader) && reader->block.status.len > 0)
		merge_result(reader, &reader->of_partial_block, level_result(reader, &reader->block));
}

static StatusLevel *
level_of(ReportReader *reader, ReportElement element)
{
	if (element >= TRANSACTION)
		return &reader->transaction;
	return element >= BLOCK ? &reader->block : &reader->group;
}

static void
open_element(ReportReader *reader, ReportElement element)
{
	if (element == REPORT || element == GROUP || element == BLOCK || element == TRANSACTION)
		clear_level(level_of(reader, element));
	if (element == BLOCK)
		reader->block_has_batch_size = false;
	if (element == TRANSACTION)
	{
		resetStringInfo(&reader->instruction_id);
		resetStringInfo(&reader->reference);
	}
}

static void
close_element(ReportReader *reader, ReportElement element, const char *text)
{
	StatusLevel *level = level_of(reader, element);

	switch (element)
	{
		case GROUP_ID:
		case BLOCK_ID:
		case TRANSACTION_ID:
			set_string(&level->id, text);
			break;
		case GROUP_STATUS:
		case BLOCK_STATUS:
		case TRANSACTION_STATUS:
			if (level->status.len > 0)
				ereport(ERROR, errcode(ERRCODE_INVALID_XML_CONTENT),
						errmsg("the report gives <%s> twice in one place", elements[element].name));
			set_string(&level->status, text);
			break;
		case GROUP_CODE:
		case BLOCK_CODE:
		case TRANSACTION_CODE:
			add_code(reader, level, text);
			break;
		case GROUP_TEXT:
		case BLOCK_TEXT:
		case TRANSACTION_TEXT:
			add_text(level, text);
			break;
		case BLOCK_SIZE:
			reader->block_has_batch_size = strtol(text, NULL, 10) == reader->answer->batch->size;
			break;
		case TRANSACTION_INSTRUCTION_ID:
			set_string(&reader->instruction_id, text);
			break;
		case TRANSACTION_REFERENCE:
			set_string(&reader->reference, text);
			break;
		case GROUP:
			end_group(reader);
			break;
		case BLOCK:
			end_block(reader);
			break;
		case TRANSACTION:
			end_transaction(reader);
			break;
		default:
			break;
	}
}

/*
 * A partial block may hold any of the unlisted items.  So it settles none of them,
 * and the message's status settles them only if the block agrees with it.
 */
static ItemResult
unlisted_result(const ReportReader *reader)
{
	ItemResult message = reader->of_message;
	ItemResult partial = reader->of_partial_block;

	if (reader->of_batch_block.outcome != OUTCOME_NONE)
		message = reader->of_batch_block;
	if (partial.outcome == OUTCOME_NONE || partial.outcome == message.outcome ||
		message.outcome == OUTCOME_SUBMITTED)
		return message;
	if (partial.outcome == OUTCOME_SUBMITTED || outcome_is_success(partial.outcome))
		return (ItemResult){OUTCOME_SUBMITTED, partial.reason};
	return (ItemResult){OUTCOME_UNKNOWN, partial.reason};
}

/*
 * A body that came as text is in the database's encoding, whatever it declares.
 * Raises a data exception if it cannot be read, or is about another batch.
 */
void
pain002_read(Answer *answer, const OutcomeMap *outcomes, Span body, bool is_text)
{
	ReportReader reader = {answer, outcomes};
	char *utf8 = is_text ? pg_server_to_any(body.data, body.length, PG_UTF8) : NULL;
	Span unread = utf8 && utf8 != body.data ? span_of_string(utf8) : body;
	XmlRequest request = {xml_read_span, &unread, is_text, elements, REPORT_ELEMENTS};
	XmlReader *xml = xml_open(&request);
	MemoryContext event_context =
		AllocSetContextCreate(CurrentMemoryContext, "batchrecon pain.002", ALLOCSET_DEFAULT_SIZES);
	const XmlEvent *event;

	reader.batch_id =
		DatumGetCString(DirectFunctionCall1(uuid_out, UUIDPGetDatum(answer->batch->id)));
	init_level(&reader.group, NULL);
	init_level(&reader.block, &reader.group);
	init_level(&reader.transaction, &reader.block);
	initStringInfo(&reader.instruction_id);
	initStringInfo(&reader.reference);

	while ((event = xml_next(xml)) != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(event_context);

		if (event->opening)
			open_element(&reader, event->element);
		else
			close_element(&reader, event->element, element_text(event));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(event_context);
	}

	if (!reader.names_batch)
		ereport(ERROR, errcode(ERRCODE_INVALID_XML_CONTENT),
				errmsg("the report is about another batch: its OrgnlMsgId is %s",
					   quoted(reader.group.id.data)));
	answer->group_result = unlisted_result(&reader);
}
