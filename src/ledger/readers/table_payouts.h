/*
 * table_payouts.h
 *	  Finds the payout of a row that names only a group, such as one of Adyen's batches.
 */
#ifndef BATCHRECON_LEDGER_TABLE_PAYOUTS_H
#define BATCHRECON_LEDGER_TABLE_PAYOUTS_H

#include "utils/hsearch.h"

#include "ledger/readers/rows.h"

extern HTAB *payout_groups_find(const Format *format, const Layout *layout);
extern Span payout_of_group(HTAB *groups, const TableLine *row);

#endif
