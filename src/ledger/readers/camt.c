/*
 * camt.c
 *	  Reads an ISO 20022 bank statement, camt.053, as ledger entries.
 *
 * An entry's amount is what the bank booked.  An entry with several details is
 * split into them, and what they leave over becomes a row of its own, so that the
 * rows always add up to the entries.  One detail is held at a time: the schema
 * puts an entry's own elements before its details.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "ledger/readers/camt.h"
#include "common/xml.h"
#include "ledger/readers/figures.h"

const char *const camt_columns[] = {"EndToEndId", "InstrId",	 "TxId",		  "UETR",
									"PmtInfId",	  "MndtId",		 "Ref",			  "Ustrd",
									"NtryRef",	  "AcctSvcrRef", "TxAcctSvcrRef", NULL};

/* clang-format off */

/* An element is followed by all that lie inside it, so that they can be forgotten together. */
enum
{
	MESSAGE, STATEMENT, STATEMENT_ID, CREATED,
	ACCOUNT, ACCOUNT_ID,
	BALANCE, BALANCE_TYPE, BALANCE_CHOICE, BALANCE_CODE, BALANCE_AMOUNT, BALANCE_DIRECTION,
	SUMMARY, TOTAL, TOTAL_COUNT, TOTAL_SUM, CREDITS, CREDITS_COUNT, CREDITS_SUM,
	DEBITS, DEBITS_COUNT, DEBITS_SUM,
	ENTRY, ENTRY_REFERENCE, AMOUNT, DIRECTION, REVERSAL, STATUS, STATUS_CODE, STATUS_OTHER,
	BOOKED, BOOKED_DATE, BOOKED_TIME, VALUED, VALUED_DATE, VALUED_TIME, BANK_REFERENCE,
	CODE, CODE_DOMAIN, CODE_FAMILY, CODE_SUBFAMILY, DETAILS,
	DETAIL, REFERENCES, DETAIL_BANK_REFERENCE, BATCH_ID, INSTRUCTION_ID, END_TO_END_ID, UETR,
	TRANSACTION_ID, MANDATE_ID, DETAIL_AMOUNT, DETAIL_DIRECTION,
	AMOUNTS, MOVED, MOVED_AMOUNT, COUNTERVALUE, COUNTERVALUE_AMOUNT, INSTRUCTED, INSTRUCTED_AMOUNT,
	REMITTANCE, REMITTANCE_TEXT, STRUCTURED, CREDITOR_INFO, CREDITOR_REFERENCE, RETURN_INFO,
	NELEMENTS
};

static const XmlElement elements[NELEMENTS] = {
	[MESSAGE] = {0, "BkToCstmrStmt"},
	[STATEMENT] = {MESSAGE, "Stmt"},
	[STATEMENT_ID] = {STATEMENT, "Id"},
	[CREATED] = {STATEMENT, "CreDtTm"},
	[ACCOUNT] = {STATEMENT, "Acct"},
	[ACCOUNT_ID] = {ACCOUNT, "Id"},

	[BALANCE] = {STATEMENT, "Bal"},
	[BALANCE_TYPE] = {BALANCE, "Tp"},
	[BALANCE_CHOICE] = {BALANCE_TYPE, "CdOrPrtry"},
	[BALANCE_CODE] = {BALANCE_CHOICE, "Cd"},
	[BALANCE_AMOUNT] = {BALANCE, "Amt"},
	[BALANCE_DIRECTION] = {BALANCE, "CdtDbtInd"},

	[SUMMARY] = {STATEMENT, "TxsSummry"},
	[TOTAL] = {SUMMARY, "TtlNtries"},
	[TOTAL_COUNT] = {TOTAL, "NbOfNtries"},
	[TOTAL_SUM] = {TOTAL, "Sum"},
	[CREDITS] = {SUMMARY, "TtlCdtNtries"},
	[CREDITS_COUNT] = {CREDITS, "NbOfNtries"},
	[CREDITS_SUM] = {CREDITS, "Sum"},
	[DEBITS] = {SUMMARY, "TtlDbtNtries"},
	[DEBITS_COUNT] = {DEBITS, "NbOfNtries"},
	[DEBITS_SUM] = {DEBITS, "Sum"},

	[ENTRY] = {STATEMENT, "Ntry"},
	[ENTRY_REFERENCE] = {ENTRY, "NtryRef"},
	[AMOUNT] = {ENTRY, "Amt"},
	[DIRECTION] = {ENTRY, "CdtDbtInd"},
	[REVERSAL] = {ENTRY, "RvslInd"},
	[STATUS] = {ENTRY, "Sts"},
	[STATUS_CODE] = {STATUS, "Cd"},
	[STATUS_OTHER] = {STATUS, "Prtry"},
	[BOOKED] = {ENTRY, "BookgDt"},
	[BOOKED_DATE] = {BOOKED, "Dt"},
	[BOOKED_TIME] = {BOOKED, "DtTm"},
	[VALUED] = {ENTRY, "ValDt"},
	[VALUED_DATE] = {VALUED, "Dt"},
	[VALUED_TIME] = {VALUED, "DtTm"},
	[BANK_REFERENCE] = {ENTRY, "AcctSvcrRef"},
	[CODE] = {ENTRY, "BkTxCd"},
	[CODE_DOMAIN] = {CODE, "Domn"},
	[CODE_FAMILY] = {CODE_DOMAIN, "Fmly"},
	[CODE_SUBFAMILY] = {CODE_FAMILY, "SubFmlyCd"},
	[DETAILS] = {ENTRY, "NtryDtls"},

	[DETAIL] = {DETAILS, "TxDtls"},
	[REFERENCES] = {DETAIL, "Refs"},
	[DETAIL_BANK_REFERENCE] = {REFERENCES, "AcctSvcrRef"},
	[BATCH_ID] = {REFERENCES, "PmtInfId"},
	[INSTRUCTION_ID] = {REFERENCES, "InstrId"},
	[END_TO_END_ID] = {REFERENCES, "EndToEndId"},
	[UETR] = {REFERENCES, "UETR"},
	[TRANSACTION_ID] = {REFERENCES, "TxId"},
	[MANDATE_ID] = {REFERENCES, "MndtId"},
	[DETAIL_AMOUNT] = {DETAIL, "Amt"},
	[DETAIL_DIRECTION] = {DETAIL, "CdtDbtInd"},
	[AMOUNTS] = {DETAIL, "AmtDtls"},
	[MOVED] = {AMOUNTS, "TxAmt"},
	[MOVED_AMOUNT] = {MOVED, "Amt"},
	[COUNTERVALUE] = {AMOUNTS, "CntrValAmt"},
	[COUNTERVALUE_AMOUNT] = {COUNTERVALUE, "Amt"},
	[INSTRUCTED] = {AMOUNTS, "InstdAmt"},
	[INSTRUCTED_AMOUNT] = {INSTRUCTED, "Amt"},
	[REMITTANCE] = {DETAIL, "RmtInf"},
	[REMITTANCE_TEXT] = {REMITTANCE, "Ustrd"},
	[STRUCTURED] = {REMITTANCE, "Strd"},
	[CREDITOR_INFO] = {STRUCTURED, "CdtrRefInf"},
	[CREDITOR_REFERENCE] = {CREDITOR_INFO, "Ref"},
	[RETURN_INFO] = {DETAIL, "RtrInf"},
};

/* What a format can name as an id. */
static const int id_elements[] = {
	END_TO_END_ID, INSTRUCTION_ID, TRANSACTION_ID, UETR, BATCH_ID, MANDATE_ID, CREDITOR_REFERENCE,
	REMITTANCE_TEXT, ENTRY_REFERENCE, BANK_REFERENCE, DETAIL_BANK_REFERENCE,
};

/* clang-format on */

/* The last that was seen of an element. */
typedef struct Seen
{
	int line; /* 0 if it has not been seen */
	StringInfoData text;
	char currency[CURRENCY_SIZE];
} Seen;

/* A numeric that outlasts the row in hand; NULL until it is set. */
typedef Numeric Kept;

typedef struct Tally
{
	int64 count;
	Kept sum;
} Tally;

typedef struct Camt
{
	Reading *reading;
	MemoryContext memory;
	MemoryContext row_memory;
	Seen values[NELEMENTS];
	bool is_statement;
	Fingerprint digest;
	Fingerprint outer_digest;

	/* Of the statement in hand. */
	Fingerprint account;
	Kept opening;
	Kept closing;
	char balance_currency[CURRENCY_SIZE];
	Kept booked; /* the entries in that currency */
	Tally credits;
	Tally debits;

	/* Of the entry in hand. */
	Fingerprint entry_digest;
	Fingerprint detail_digest;
	int64 ndetails;
	Kept split; /* the details that have become rows */
	bool some_unsplit;
} Camt;

static bool
has(const Camt *camt, int element)
{
	return camt->values[element].line > 0;
}

/* An element that is missing is empty, on the line of the nearest one around it. */
static Cell
cell_of(const Camt *camt, int element)
{
	const Seen *value = &camt->values[element];
	int around = element;

	while (!has(camt, around))
		around = elements[around].parent;
	return (Cell){has(camt, element) ? (Span){value->text.data, value->text.len} : NO_TEXT,
				  camt->values[around].line, span_of_string(elements[element].name)};
}

static bool
says(const Camt *camt, int element, const char *word)
{
	return has(camt, element) && span_is(cell_of(camt, element).text, word);
}

static void
remember(Camt *camt, const XmlEvent *event)
{
	Seen *value = &camt->values[event->element];
	Span text = trimmed(event->text);

	/* Remittance text comes in several lines. */
	if (event->element == REMITTANCE_TEXT && value->line && value->text.len < XML_MAX_TEXT_BYTES)
		appendStringInfoChar(&value->text, ' ');
	else
		value->text.len = 0;
	appendBinaryStringInfo(&value->text, text.data, text.length);
	value->line = event->line;
}

static void
forget(Camt *camt, int first, int end)
{
	for (int element = first; element < end; element++)
		camt->values[element].line = 0;
}

static Numeric
kept_value(Kept kept)
{
	return kept ? kept : int64_to_numeric(0);
}

static void
keep(Camt *camt, Kept *kept, Numeric number)
{
	MemoryContext caller = MemoryContextSwitchTo(camt->memory);

	if (*kept)
		pfree(*kept);
	*kept = number ? DatumGetNumericCopy(NumericGetDatum(number)) : NULL;
	MemoryContextSwitchTo(caller);
}

static void
add_to(Camt *camt, Kept *kept, Numeric number)
{
	keep(camt, kept, *kept ? amount_sum(*kept, number) : number);
}

static void
compare(Camt *camt, int element, const char *what, Numeric stated, Numeric found)
{
	check_figure(camt->reading, (FigurePlace){camt->values[element].line, what}, stated, found);
}

static bool
is_debit(const Camt *camt, int direction)
{
	if (!says(camt, direction, "DBIT") && !says(camt, direction, "CRDT"))
		refuse_cell(cell_of(camt, direction), "is neither CRDT nor DBIT", NULL);
	return says(camt, direction, "DBIT");
}

/* The schema allows neither a sign nor grouping, so "1,000" would be a guess. */
static Numeric
read_number(const Camt *camt, int element, bool negative)
{
	Cell cell = cell_of(camt, element);
	WrittenAmount amount;

	if (!parse_amount(cell.text, '.', &amount) || amount.negative ||
		memchr(cell.text.data, ',', cell.text.length))
		refuse_cell(cell, "is not an amount", NULL);
	return amount_value(&amount, negative);
}

static void
read_currency(const Camt *camt, int amount, char *currency)
{
	Cell cell = {span_of_string(camt->values[amount].currency), cell_of(camt, amount).line,
				 span_of_string("Ccy")};

	cell_currency(cell, currency);
}

static bool
is_booked(const Camt *camt)
{
	return !has(camt, STATUS) || says(camt, STATUS, "BOOK") || says(camt, STATUS_CODE, "BOOK");
}

/* An entry that is not booked yet may have no date of its own. */
static DateADT
read_day(const Camt *camt)
{
	static const int choices[] = {BOOKED_DATE, BOOKED_TIME, VALUED_DATE, VALUED_TIME};
	int element = is_booked(camt) ? BOOKED : CREATED;
	WrittenDate date;

	for (int i = lengthof(choices) - 1; i >= 0; i--)
		if (has(camt, choices[i]))
			element = choices[i];
	if (!parse_date(cell_of(camt, element).text, ORDER_YMD, &date))
		refuse_cell(cell_of(camt, element), "is not a date", NULL);
	return booking_day(camt->reading, &date, camt->reading->format->timezone);
}

static Cell
id_cell(const void *camt, int position)
{
	return cell_of(camt, id_elements[position]);
}

static Span
read_id(const Camt *camt, const Field *field)
{
	return field_id(field, &(FieldInput){id_cell, camt});
}

/*
 * A returned transfer often has no reversal indicator, only a reason or a code.
 * If such a one goes the way that our payments do, it returns something else.
 */
static EntryKind
kind_of(const Camt *camt, bool our_way)
{
	if (!is_booked(camt) || says(camt, CODE_SUBFAMILY, "CHRG") ||
		says(camt, CODE_SUBFAMILY, "FEES"))
		return ENTRY_OTHER;
	if (says(camt, REVERSAL, "true") || says(camt, REVERSAL, "1"))
		return ENTRY_RETURN;
	if (has(camt, RETURN_INFO) || says(camt, CODE_SUBFAMILY, "RRTN") ||
		says(camt, CODE_SUBFAMILY, "UPDD"))
		return our_way ? ENTRY_OTHER : ENTRY_RETURN;
	return our_way ? ENTRY_PAYMENT : ENTRY_OTHER;
}

static Fingerprint
join(Fingerprint first, Fingerprint second)
{
	return fingerprint_add(first, (Span){(const char *) &second, sizeof(second)});
}

/* A row for the entry in hand and its detail, if any.  Credits come in positive. */
static void
deliver(const Camt *camt, int element, Numeric amount, bool is_charge)
{
	const Format *format = camt->reading->format;
	char currency[CURRENCY_SIZE];
	Entry entry = {.item_id = is_charge ? NO_TEXT : read_id(camt, format->item_id),
				   .partner_reference = read_id(camt, format->partner_reference),
				   .amount = format->negate ? amount_negated(amount) : amount,
				   .currency = currency,
				   .booked_on = read_day(camt),
				   .line = camt->values[element].line,
				   .fingerprint =
					   join(join(camt->account, camt->entry_digest), camt->detail_digest)};
	int sign = amount_sign(entry.amount);

	read_currency(camt, AMOUNT, currency);
	entry.kind = is_charge
					 ? ENTRY_OTHER
					 : kind_of(camt, sign ? sign > 0 : is_debit(camt, DIRECTION) == format->negate);
	camt->reading->deliver(camt->reading->arg, &entry);
}

/* Makes a row of the detail in hand, if it has an amount in the entry's currency. */
static void
split_off_detail(Camt *camt)
{
	static const int choices[] = {DETAIL_AMOUNT, MOVED_AMOUNT, COUNTERVALUE_AMOUNT,
								  INSTRUCTED_AMOUNT};
	bool debit = is_debit(camt, has(camt, DETAIL_DIRECTION) ? DETAIL_DIRECTION : DIRECTION);

	for (int i = 0; i < lengthof(choices); i++)
		if (has(camt, choices[i]) &&
			pg_strcasecmp(camt->values[choices[i]].currency, camt->values[AMOUNT].currency) == 0)
		{
			Numeric amount = read_number(camt, choices[i], debit);

			deliver(camt, DETAIL, amount, false);
			add_to(camt, &camt->split, amount);
			return;
		}
	camt->some_unsplit = true;
}

static void
forget_detail(Camt *camt)
{
	forget(camt, DETAIL, NELEMENTS);
	camt->detail_digest = NO_FINGERPRINT;
}

/* If every detail had its amount, what is left over is the bank's charge. */
static void
finish_batch(Camt *camt, Numeric amount)
{
	Numeric rest;

	split_off_detail(camt);
	forget_detail(camt);
	compare(camt, ENTRY, "the amount of a batch", amount, kept_value(camt->split));
	rest = amount_sum(amount, amount_negated(kept_value(camt->split)));
	if (amount_sign(rest) != 0 || !camt->split)
		deliver(camt, ENTRY, rest, !camt->some_unsplit);
}

static void
finish_entry(Camt *camt)
{
	bool debit = is_debit(camt, DIRECTION);
	Numeric amount = read_number(camt, AMOUNT, debit);
	Tally *tally = debit ? &camt->debits : &camt->credits;

	if (camt->ndetails > 1)
		finish_batch(camt, amount);
	else
		deliver(camt, ENTRY, amount, false);

	tally->count++;
	add_to(camt, &tally->sum, amount);
	if (is_booked(camt) &&
		pg_strcasecmp(camt->values[AMOUNT].currency, camt->balance_currency) == 0)
		add_to(camt, &camt->booked, amount);

	camt->ndetails = 0;
	camt->some_unsplit = false;
	keep(camt, &camt->split, NULL);
	forget(camt, ENTRY, DETAIL);
	forget_detail(camt);
}

/* A balance may be overdrawn by its direction, or against the schema by its sign. */
static void
finish_balance(Camt *camt)
{
	bool opening =
		says(camt, BALANCE_CODE, "OPBD") || (says(camt, BALANCE_CODE, "PRCD") && !camt->opening);
	WrittenAmount amount;

	if ((opening || says(camt, BALANCE_CODE, "CLBD")) &&
		parse_amount(cell_of(camt, BALANCE_AMOUNT).text, '.', &amount))
	{
		keep(camt, opening ? &camt->opening : &camt->closing,
			 amount_value(&amount, amount.negative || says(camt, BALANCE_DIRECTION, "DBIT")));
		strlcpy(camt->balance_currency, camt->values[BALANCE_AMOUNT].currency, CURRENCY_SIZE);
	}
	forget(camt, BALANCE, SUMMARY);
}

static void
compare_stated(Camt *camt, int element, const char *what, Numeric found)
{
	WrittenAmount stated;

	if (parse_amount(cell_of(camt, element).text, '.', &stated))
		compare(camt, element, what, amount_value(&stated, false), found);
}

static void
finish_statement(Camt *camt)
{
	Numeric credits = kept_value(camt->credits.sum);
	Numeric debits = amount_negated(kept_value(camt->debits.sum));
	Kept *kept[] = {&camt->opening, &camt->closing, &camt->booked, &camt->credits.sum,
					&camt->debits.sum};

	if (camt->opening && camt->closing)
		compare(camt, STATEMENT, "the change from opening to closing balance",
				amount_sum(camt->closing, amount_negated(camt->opening)), kept_value(camt->booked));
	compare_stated(camt, TOTAL_COUNT, "the number of entries",
				   int64_to_numeric(camt->credits.count + camt->debits.count));
	compare_stated(camt, TOTAL_SUM, "the sum of entries", amount_sum(credits, debits));
	compare_stated(camt, CREDITS_COUNT, "the number of credits",
				   int64_to_numeric(camt->credits.count));
	compare_stated(camt, CREDITS_SUM, "the sum of credits", credits);
	compare_stated(camt, DEBITS_COUNT, "the number of debits",
				   int64_to_numeric(camt->debits.count));
	compare_stated(camt, DEBITS_SUM, "the sum of debits", debits);

	for (int i = 0; i < lengthof(kept); i++)
		keep(camt, kept[i], NULL);
	camt->credits.count = camt->debits.count = 0;
	camt->account = NO_FINGERPRINT;
	forget(camt, STATEMENT, ENTRY);
}

static void
handle_opening(Camt *camt, const XmlEvent *event)
{
	if (event->element == DETAIL && camt->ndetails++ > 0)
	{
		split_off_detail(camt);
		forget_detail(camt);
	}
	else if (event->element == DETAILS)
		camt->entry_digest = camt->digest;
	if (event->element == DETAIL)
		camt->outer_digest = camt->digest;
	if (event->element == DETAIL || event->element == ENTRY || event->element == ACCOUNT)
		camt->digest = NO_FINGERPRINT;
	snprintf(camt->values[event->element].currency, CURRENCY_SIZE, "%.*s",
			 event->attributes[0].length,
			 event->attributes[0].data ? event->attributes[0].data : "");
	camt->values[event->element].line = event->line;
}

static void
handle_closing(Camt *camt, const XmlEvent *event)
{
	remember(camt, event);
	switch (event->element)
	{
		case MESSAGE:
			camt->is_statement = true;
			break;
		case STATEMENT:
			finish_statement(camt);
			break;
		case ACCOUNT_ID:
			camt->account = camt->digest;
			break;
		case BALANCE:
			finish_balance(camt);
			break;
		case ENTRY:
			if (camt->ndetails <= 1)
				camt->entry_digest = camt->digest;
			finish_entry(camt);
			break;
		case DETAIL:
			camt->detail_digest = camt->digest;
			camt->digest = camt->outer_digest;
			break;
	}
}

static void
handle_event(void *arg, const XmlEvent *event)
{
	Camt *camt = arg;
	MemoryContext caller = MemoryContextSwitchTo(camt->row_memory);

	Span text = event->opening ? event->attributes[0] : trimmed(event->text);

	if (text.length > 0)
		camt->digest = fingerprint_add(camt->digest, text);
	if (event->element != XML_UNLISTED && event->opening)
		handle_opening(camt, event);
	else if (event->element != XML_UNLISTED)
		handle_closing(camt, event);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(camt->row_memory);
}

typedef struct RawInput
{
	const Source *source;
	int64 offset;
} RawInput;

static int
read_raw(void *arg, char *buffer, int size)
{
	RawInput *input = arg;
	int length = source_read(input->source, input->offset, buffer, size);

	input->offset += length;
	return length;
}

/* With no encoding named, the file's own declaration counts. */
static XmlReader *
reading_open_xml(const Reading *reading, XmlRequest request)
{
	RawInput *raw = palloc0(sizeof(RawInput));

	raw->source = reading->source;
	request.is_utf8 = reading->format->encoding != NULL;
	request.read = request.is_utf8 ? decoder_read : read_raw;
	request.input =
		request.is_utf8 ? (void *) decoder_open(reading->source, reading->format->encoding) : raw;
	return xml_open(&request);
}

void
camt_read(Reading *reading)
{
	Camt camt = {.reading = reading,
				 .memory = CurrentMemoryContext,
				 .row_memory = AllocSetContextCreate(CurrentMemoryContext, "ledger row",
													 ALLOCSET_DEFAULT_SIZES)};
	XmlReader *xml = reading_open_xml(reading, (XmlRequest){.elements = elements,
															.nelements = NELEMENTS,
															.attributes = {"Ccy"},
															.report_unlisted = true});
	const XmlEvent *event;

	for (int element = 0; element < NELEMENTS; element++)
		initStringInfo(&camt.values[element].text);
	while ((event = xml_next(xml)))
		handle_event(&camt, event);
	if (!camt.is_statement)
		ereport(ERROR, errcode(ERRCODE_INVALID_XML_DOCUMENT),
				errmsg("the file is not a camt.053 statement"),
				errdetail("It has no BkToCstmrStmt element."));
}
