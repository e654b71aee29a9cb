/*
 * camt_elements.c
 *	  The elements of a camt message that are read, and the last value of each.
 *
 * The three messages differ only in the names of their outer elements.  Later
 * versions wrap some values in one more element, such as <Sts><Cd>BOOK</Cd></Sts>.
 */
#include "postgres.h"

#include "ledger/readers/camt_elements.h"

#define CHARGES_INSIDE(charges, parent) \
	[charges] = {parent, "Chrgs"}, [(charges) + CHARGE_TOTAL] = {charges, "TtlChrgsAndTaxAmt"}, \
	[(charges) + CHARGE_RECORD] = {charges, "Rcrd"}, \
	[(charges) + CHARGE_AMOUNT] = {(charges) + CHARGE_RECORD, "Amt", .or_in_grandparent = true}, \
	[(charges) + \
		CHARGE_DIRECTION] = {(charges) + CHARGE_RECORD, "CdtDbtInd", .or_in_grandparent = true}, \
	[(charges) + CHARGE_INCLUDED] = {(charges) + CHARGE_RECORD, "ChrgInclInd"}

static const XmlElement elements[NELEMENTS] = {
	[MESSAGE] = {0, "BkToCstmrStmt|BkToCstmrAcctRpt|BkToCstmrDbtCdtNtfctn|"
					"BkToCstmrStmtV01|BkToCstmrAcctRptV01|BkToCstmrDbtCdtNtfctnV01"},
	[HEADER] = {MESSAGE, "GrpHdr"},
	[MESSAGE_CREATED] = {HEADER, "CreDtTm"},
	[MESSAGE_PAGES] = {HEADER, "MsgPgntn"},
	[MESSAGE_PAGE] = {MESSAGE_PAGES, "PgNb"},
	[MESSAGE_LAST_PAGE] = {MESSAGE_PAGES, "LastPgInd"},

	[STATEMENT] = {MESSAGE, "Stmt|Rpt|Ntfctn"},
	[PAGES] = {STATEMENT, "StmtPgntn|RptPgntn|NtfctnPgntn"},
	[PAGE] = {PAGES, "PgNb"},
	[LAST_PAGE] = {PAGES, "LastPgInd"},
	[SEQUENCE] = {STATEMENT, "ElctrncSeqNb"},
	[LEGAL_SEQUENCE] = {STATEMENT, "LglSeqNb"},
	[CREATED] = {STATEMENT, "CreDtTm"},
	[PERIOD] = {STATEMENT, "FrToDt"},
	[PERIOD_START] = {PERIOD, "FrDtTm"},
	[ACCOUNT] = {STATEMENT, "Acct"},
	[ACCOUNT_CHOICE] = {ACCOUNT, "Id"},
	[IBAN] = {ACCOUNT_CHOICE, "IBAN|BBAN|UPIC"},
	[OTHER_ACCOUNT] = {ACCOUNT_CHOICE, "Othr|PrtryAcct"},
	[OTHER_ACCOUNT_ID] = {OTHER_ACCOUNT, "Id"},

	[BALANCE] = {STATEMENT, "Bal"},
	[BALANCE_TYPE] = {BALANCE, "Tp"},
	[BALANCE_CHOICE] = {BALANCE_TYPE, "CdOrPrtry"},
	[BALANCE_CODE] = {BALANCE_CHOICE, "Cd", .or_in_grandparent = true},
	[BALANCE_SUBTYPE] = {BALANCE_TYPE, "SubTp"},
	[BALANCE_SUBCODE] = {BALANCE_SUBTYPE, "Cd"},
	[BALANCE_AMOUNT] = {BALANCE, "Amt"},
	[BALANCE_DIRECTION] = {BALANCE, "CdtDbtInd"},
	[BALANCE_WHEN] = {BALANCE, "Dt"},
	[BALANCE_DATE] = {BALANCE_WHEN, "Dt|DtTm"},

	[SUMMARY] = {STATEMENT, "TxsSummry"},
	[TOTAL] = {SUMMARY, "TtlNtries"},
	[TOTAL_COUNT] = {TOTAL, "NbOfNtries"},
	[TOTAL_SUM] = {TOTAL, "Sum"},
	[NET] = {TOTAL, "TtlNetNtry"},
	[NET_AMOUNT] = {NET, "Amt|TtlNetNtryAmt", .or_in_grandparent = true},
	[NET_DIRECTION] = {NET, "CdtDbtInd", .or_in_grandparent = true},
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
	[BOOKED] = {ENTRY, "BookgDt"},
	[BOOKED_DATE] = {BOOKED, "Dt|DtTm"},
	[VALUED] = {ENTRY, "ValDt"},
	[VALUED_DATE] = {VALUED, "Dt|DtTm"},
	[BANK_REFERENCE] = {ENTRY, "AcctSvcrRef"},
	[CODE] = {ENTRY, "BkTxCd"},
	[CODE_DOMAIN] = {CODE, "Domn"},
	[DOMAIN_CODE] = {CODE_DOMAIN, "Cd"},
	[FAMILY] = {CODE_DOMAIN, "Fmly"},
	[FAMILY_CODE] = {FAMILY, "Cd"},
	[SUBFAMILY_CODE] = {FAMILY, "SubFmlyCd"},
	[OWN_CODE] = {CODE, "Prtry"},
	[OWN_CODE_TEXT] = {OWN_CODE, "Cd"},
	[ENTRY_AMOUNTS] = {ENTRY, "AmtDtls"},
	[ENTRY_INSTRUCTED] = {ENTRY_AMOUNTS, "InstdAmt"},
	[ENTRY_INSTRUCTED_AMOUNT] = {ENTRY_INSTRUCTED, "Amt"},
	CHARGES_INSIDE(ENTRY_CHARGES, ENTRY),
	[ENTRY_TEXT] = {ENTRY, "AddtlNtryInf"},
	[DETAILS] = {ENTRY, "NtryDtls"},
	[BATCH] = {DETAILS, "Btch", .or_in_grandparent = true},
	[BATCH_MESSAGE_ID] = {BATCH, "MsgId"},
	[BATCH_PAYMENT_ID] = {BATCH, "PmtInfId"},

	[DETAIL] = {DETAILS, "TxDtls", .or_in_grandparent = true},
	[REFERENCES] = {DETAIL, "Refs"},
	[MESSAGE_ID] = {REFERENCES, "MsgId"},
	[DETAIL_BANK_REFERENCE] = {REFERENCES, "AcctSvcrRef"},
	[PAYMENT_ID] = {REFERENCES, "PmtInfId"},
	[INSTRUCTION_ID] = {REFERENCES, "InstrId"},
	[END_TO_END_ID] = {REFERENCES, "EndToEndId"},
	[UETR] = {REFERENCES, "UETR"},
	[TRANSACTION_ID] = {REFERENCES, "TxId"},
	[MANDATE_ID] = {REFERENCES, "MndtId"},
	[CHEQUE_NUMBER] = {REFERENCES, "ChqNb"},
	[CLEARING_REFERENCE] = {REFERENCES, "ClrSysRef"},
	[DETAIL_AMOUNT] = {DETAIL, "Amt"},
	[DETAIL_DIRECTION] = {DETAIL, "CdtDbtInd"},
	[AMOUNTS] = {DETAIL, "AmtDtls"},
	[MOVED] = {AMOUNTS, "TxAmt"},
	[MOVED_AMOUNT] = {MOVED, "Amt"},
	[COUNTERVALUE] = {AMOUNTS, "CntrValAmt"},
	[COUNTERVALUE_AMOUNT] = {COUNTERVALUE, "Amt"},
	[INSTRUCTED] = {AMOUNTS, "InstdAmt"},
	[INSTRUCTED_AMOUNT] = {INSTRUCTED, "Amt"},
	[DETAIL_CODE] = {DETAIL, "BkTxCd"},
	[DETAIL_DOMAIN] = {DETAIL_CODE, "Domn"},
	[DETAIL_FAMILY] = {DETAIL_DOMAIN, "Fmly"},
	[DETAIL_SUBFAMILY_CODE] = {DETAIL_FAMILY, "SubFmlyCd"},
	CHARGES_INSIDE(DETAIL_CHARGES, DETAIL),
	[PARTIES] = {DETAIL, "RltdPties"},
	[DEBTOR] = {PARTIES, "Dbtr"},
	[DEBTOR_PARTY] = {DEBTOR, "Pty"},
	[DEBTOR_NAME] = {DEBTOR_PARTY, "Nm", .or_in_grandparent = true},
	[CREDITOR] = {PARTIES, "Cdtr"},
	[CREDITOR_PARTY] = {CREDITOR, "Pty"},
	[CREDITOR_NAME] = {CREDITOR_PARTY, "Nm", .or_in_grandparent = true},
	[REMITTANCE] = {DETAIL, "RmtInf"},
	[REMITTANCE_TEXT] = {REMITTANCE, "Ustrd"},
	[STRUCTURED] = {REMITTANCE, "Strd"},
	[CREDITOR_INFO] = {STRUCTURED, "CdtrRefInf"},
	[CREDITOR_REFERENCE] = {CREDITOR_INFO, "Ref|CdtrRef"},
	[STRUCTURED_TEXT] = {STRUCTURED, "AddtlRmtInf"},
	[RETURN_INFO] = {DETAIL, "RtrInf"},
	[DETAIL_TEXT] = {DETAIL, "AddtlTxInf"},
};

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

/* Unlisted elements count for fingerprints.  With no encoding named, the file's own counts. */
XmlReader *
camt_open(const Reading *reading, CamtValues *values)
{
	const char *encoding = reading->format->encoding;
	RawInput *raw = palloc(sizeof(RawInput));

	*raw = (RawInput){reading->source};
	for (int element = 0; element < NELEMENTS; element++)
	{
		values->of[element] = (CamtValue){0};
		initStringInfo(&values->of[element].text);
	}
	return xml_open(
		&(XmlRequest){.read = encoding ? decoder_read : read_raw,
					  .input = encoding ? (void *) decoder_open(reading->source, encoding) : raw,
					  .is_utf8 = encoding != NULL,
					  .elements = elements,
					  .nelements = NELEMENTS,
					  .attributes = {"Ccy"},
					  .report_unlisted = true});
}

void
camt_remember(CamtValues *values, const XmlEvent *event)
{
	CamtValue *value = &values->of[event->element];
	bool has_lines = event->element == REMITTANCE_TEXT || event->element == STRUCTURED_TEXT;
	Span text = trimmed(event->opening ? event->attributes[0] : event->text);

	if (event->opening)
	{
		int length = Min(text.length, CURRENCY_SIZE - 1);

		for (int i = 0; i < length; i++)
			value->currency[i] = (char) pg_ascii_toupper(text.data[i]);
		value->currency[length] = '\0';
		value->text.len = 0;
	}
	else if (!has_lines || value->line == 0)
		value->text.len = 0;
	else if (value->text.len < XML_MAX_TEXT_BYTES)
		appendStringInfoChar(&value->text, ' ');

	if (!event->opening && text.length > 0 && value->text.len < XML_MAX_TEXT_BYTES)
		appendBinaryStringInfo(&value->text, text.data, text.length);
	value->line = event->line;
}

/* Gives an element the text of another, if that one has been seen. */
void
camt_copy(CamtValues *values, int from, int to)
{
	Span text = camt_text(values, from);

	if (!camt_has(values, from))
		return;
	resetStringInfo(&values->of[to].text);
	appendBinaryStringInfo(&values->of[to].text, text.data, text.length);
	values->of[to].line = values->of[from].line;
}

void
camt_forget(CamtValues *values, int first, int end)
{
	for (int element = first; element < end; element++)
	{
		values->of[element].line = 0;
		values->of[element].currency[0] = '\0';
	}
}

/* For an error.  An element that is missing is empty, on the line of the nearest one around it. */
Cell
camt_cell(const CamtValues *values, int element)
{
	const char *name = elements[element].name;
	int around = element;

	while (around != MESSAGE && !camt_has(values, around))
		around = elements[around].parent;
	return (Cell){camt_text(values, element), values->of[around].line,
				  (Span){name, (int) strcspn(name, "|")}};
}
