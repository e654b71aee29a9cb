/*
 * camt_columns.c
 *	  The values of a camt entry that a ledger format can name.
 */
#include "postgres.h"

#include "ledger/readers/bank.h"
#include "ledger/readers/camt.h"
#include "ledger/readers/camt_columns.h"

#define UUID_DIGITS 32

enum
{
	COLUMN_ACCOUNT = ACCOUNT_COLUMN,
	COLUMN_DIRECTION,
	COLUMN_BATCH_ID,
	COLUMN_CODE,
	COLUMN_TEXT,
	COLUMN_ENTRY_TEXT,
	FIRST_PLAIN_COLUMN
};

/* The columns that are just one element, by their names and then by the elements' numbers. */
const char *const camt_columns[] = {[COLUMN_ACCOUNT] = "account|Acct|IBAN",
									[COLUMN_DIRECTION] = "direction",
									[COLUMN_BATCH_ID] = "BatchId",
									[COLUMN_CODE] = "BkTxCd",
									[COLUMN_TEXT] = "text",
									[COLUMN_ENTRY_TEXT] = "AddtlNtryInf",
									/* clang-format off */
	"EndToEndId", "InstrId", "TxId", "UETR", "PmtInfId", "MsgId",
	"MndtId", "ChqNb", "ClrSysRef", "Ref", "Ustrd", "AddtlRmtInf",
	"AddtlTxInf", "NtryRef", "AcctSvcrRef", "TxAcctSvcrRef", "SubFmlyCd", "Prtry",
	"CdtDbtInd", "Dbtr", "Cdtr", NULL
};

static const int plain_elements[] = {
	END_TO_END_ID, INSTRUCTION_ID, TRANSACTION_ID, UETR, PAYMENT_ID, MESSAGE_ID,
	MANDATE_ID, CHEQUE_NUMBER, CLEARING_REFERENCE, CREDITOR_REFERENCE, REMITTANCE_TEXT, STRUCTURED_TEXT,
	DETAIL_TEXT, ENTRY_REFERENCE, BANK_REFERENCE, DETAIL_BANK_REFERENCE, SUBFAMILY_CODE, OWN_CODE_TEXT,
	DIRECTION, DEBTOR_NAME, CREDITOR_NAME
};
/* clang-format on */

StaticAssertDecl(lengthof(camt_columns) == FIRST_PLAIN_COLUMN + lengthof(plain_elements) + 1,
				 "each plain column has its element");

Span
camt_account(const CamtValues *values)
{
	return camt_text(values, camt_has(values, IBAN) ? IBAN : OTHER_ACCOUNT_ID);
}

/* A UUID, with or without its hyphens. */
static bool
looks_like_batch_id(Span text)
{
	int digits = 0;

	for (int i = 0; i < text.length; i++)
		if (isxdigit((unsigned char) text.data[i]))
			digits++;
		else if (text.data[i] != '-')
			return false;
	return digits == UUID_DIGITS;
}

/*
 * The id that names the row's batch.  A single transfer that comes in has such
 * ids too, but they are its payer's.
 */
static Span
batch_id(const CamtRow *row)
{
	Span payment_id = camt_text(&row->values, PAYMENT_ID);
	Span message_id = camt_text(&row->values, MESSAGE_ID);

	if (looks_like_batch_id(payment_id))
		return payment_id;
	if (looks_like_batch_id(message_id))
		return message_id;
	if (row->is_detail_of_batch || !camt_has(&row->values, BATCH))
		return NO_TEXT;
	return payment_id.length > 0 ? payment_id : message_id;
}

/* The entry's own text comes after its details, too late for the rows of a batch. */
static Span
entry_text(const CamtRow *row)
{
	return row->is_detail_of_batch ? NO_TEXT : camt_text(&row->values, ENTRY_TEXT);
}

/* Leaves out the parts that are empty, or that repeat the one before. */
static Span
joined(const Span *parts, int count, char separator)
{
	Span result = NO_TEXT;
	Span previous = NO_TEXT;

	for (int i = 0; i < count; i++)
	{
		if (parts[i].length == 0 || span_equal(parts[i], previous))
			continue;
		previous = parts[i];
		result = result.length == 0
					 ? parts[i]
					 : span_of_string(psprintf("%.*s%c%.*s", result.length, result.data, separator,
											   parts[i].length, parts[i].data));
	}
	return result;
}

static Span
all_text(const CamtRow *row)
{
	const CamtValues *values = &row->values;
	Span parts[] = {camt_text(values, REMITTANCE_TEXT), camt_text(values, CREDITOR_REFERENCE),
					camt_text(values, STRUCTURED_TEXT), camt_text(values, DETAIL_TEXT),
					entry_text(row)};

	return joined(parts, lengthof(parts), ' ');
}

/* As in PMNT/RCDT/ESCT. */
static Span
transaction_code(const CamtValues *values)
{
	Span parts[] = {camt_text(values, DOMAIN_CODE), camt_text(values, FAMILY_CODE),
					camt_text(values, SUBFAMILY_CODE)};

	return joined(parts, lengthof(parts), '/');
}

static Span
column_text(const CamtRow *row, int column)
{
	switch (column)
	{
		case COLUMN_ACCOUNT:
			return camt_account(&row->values);
		case COLUMN_DIRECTION:
			return span_of_string(row->is_debit ? "debit" : "credit");
		case COLUMN_BATCH_ID:
			return batch_id(row);
		case COLUMN_CODE:
			return transaction_code(&row->values);
		case COLUMN_TEXT:
			return all_text(row);
		case COLUMN_ENTRY_TEXT:
			return entry_text(row);
		default:
			return camt_text(&row->values, plain_elements[column - FIRST_PLAIN_COLUMN]);
	}
}

Cell
camt_column_cell(const void *row, int column)
{
	return (Cell){column_text(row, column), ((const CamtRow *) row)->line,
				  syntax_column_name(camt_columns, column), column};
}
