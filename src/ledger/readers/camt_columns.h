/*
 * camt_columns.h
 *	  The values of a camt entry that a ledger format can name.
 */
#ifndef BATCHRECON_LEDGER_CAMT_COLUMNS_H
#define BATCHRECON_LEDGER_CAMT_COLUMNS_H

#include "ledger/readers/camt_elements.h"

/* The row in hand: an entry, or one detail of a batch. */
typedef struct CamtRow
{
	CamtValues values;
	int line;
	bool is_detail_of_batch;
	bool is_debit;
} CamtRow;

extern Span camt_account(const CamtValues *values);
extern Cell camt_column_cell(const void *row, int column);

#endif
