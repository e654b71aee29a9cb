/*
 * camt_elements.h
 *	  The elements of a camt message that are read, and the last value of each.
 */
#ifndef BATCHRECON_LEDGER_CAMT_ELEMENTS_H
#define BATCHRECON_LEDGER_CAMT_ELEMENTS_H

#include "common/xml.h"
#include "ledger/readers/reading.h"

/* clang-format off */

/* The elements inside Chrgs, counted from it.  Both an entry and a detail have them. */
enum
{
	CHARGE_TOTAL = 1, CHARGE_RECORD, CHARGE_AMOUNT, CHARGE_DIRECTION, CHARGE_INCLUDED,
	CHARGE_ELEMENTS
};

/* An element is followed by all that lie inside it, so that they can be forgotten together. */
enum
{
	MESSAGE, HEADER, MESSAGE_CREATED, MESSAGE_PAGES, MESSAGE_PAGE, MESSAGE_LAST_PAGE,

	STATEMENT, PAGES, PAGE, LAST_PAGE, SEQUENCE, LEGAL_SEQUENCE, CREATED, PERIOD, PERIOD_START,
	ACCOUNT, ACCOUNT_CHOICE, IBAN, OTHER_ACCOUNT, OTHER_ACCOUNT_ID,
	BALANCE, BALANCE_TYPE, BALANCE_CHOICE, BALANCE_CODE, BALANCE_SUBTYPE, BALANCE_SUBCODE,
	BALANCE_AMOUNT, BALANCE_DIRECTION, BALANCE_WHEN, BALANCE_DATE,
	SUMMARY, TOTAL, TOTAL_COUNT, TOTAL_SUM, NET, NET_AMOUNT, NET_DIRECTION,
	CREDITS, CREDITS_COUNT, CREDITS_SUM, DEBITS, DEBITS_COUNT, DEBITS_SUM,

	ENTRY, ENTRY_REFERENCE, AMOUNT, DIRECTION, REVERSAL, STATUS, STATUS_CODE,
	BOOKED, BOOKED_DATE, VALUED, VALUED_DATE, BANK_REFERENCE,
	CODE, CODE_DOMAIN, DOMAIN_CODE, FAMILY, FAMILY_CODE, SUBFAMILY_CODE, OWN_CODE, OWN_CODE_TEXT,
	ENTRY_AMOUNTS, ENTRY_INSTRUCTED, ENTRY_INSTRUCTED_AMOUNT,
	ENTRY_CHARGES, ENTRY_TEXT = ENTRY_CHARGES + CHARGE_ELEMENTS,
	DETAILS, BATCH, BATCH_MESSAGE_ID, BATCH_PAYMENT_ID,

	DETAIL, REFERENCES, MESSAGE_ID, DETAIL_BANK_REFERENCE, PAYMENT_ID, INSTRUCTION_ID,
	END_TO_END_ID, UETR, TRANSACTION_ID, MANDATE_ID, CHEQUE_NUMBER, CLEARING_REFERENCE,
	DETAIL_AMOUNT, DETAIL_DIRECTION,
	AMOUNTS, MOVED, MOVED_AMOUNT, COUNTERVALUE, COUNTERVALUE_AMOUNT, INSTRUCTED, INSTRUCTED_AMOUNT,
	DETAIL_CODE, DETAIL_DOMAIN, DETAIL_FAMILY, DETAIL_SUBFAMILY_CODE,
	DETAIL_CHARGES, PARTIES = DETAIL_CHARGES + CHARGE_ELEMENTS,
	DEBTOR, DEBTOR_PARTY, DEBTOR_NAME, CREDITOR, CREDITOR_PARTY, CREDITOR_NAME,
	REMITTANCE, REMITTANCE_TEXT, STRUCTURED, CREDITOR_INFO, CREDITOR_REFERENCE, STRUCTURED_TEXT,
	RETURN_INFO, DETAIL_TEXT,
	NELEMENTS
};

/* clang-format on */

typedef struct CamtValue
{
	int line; /* 0 if the element has not been seen */
	StringInfoData text;
	char currency[CURRENCY_SIZE]; /* its attribute Ccy, in capitals */
} CamtValue;

typedef struct CamtValues
{
	CamtValue of[NELEMENTS];
} CamtValues;

extern XmlReader *camt_open(const Reading *reading, CamtValues *values);
extern void camt_remember(CamtValues *values, const XmlEvent *event);
extern void camt_copy(CamtValues *values, int from, int to);
extern void camt_forget(CamtValues *values, int first, int end);
extern Cell camt_cell(const CamtValues *values, int element);

static inline bool
camt_has(const CamtValues *values, int element)
{
	return values->of[element].line > 0;
}

static inline Span
camt_text(const CamtValues *values, int element)
{
	const StringInfoData *text = &values->of[element].text;

	return camt_has(values, element) ? (Span){text->data, text->len} : NO_TEXT;
}

static inline bool
camt_says(const CamtValues *values, int element, const char *word)
{
	return span_is(camt_text(values, element), word);
}

#endif
