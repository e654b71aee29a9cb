/*
 * intake.h
 *	  Reads a file, and stores what it holds.
 */
#ifndef BATCHRECON_LEDGER_INTAKE_H
#define BATCHRECON_LEDGER_INTAKE_H

#include "ledger/readers/reading.h"

typedef struct ImportCounts
{
	int64 import_id;
	int64 added;
	int64 known;
	int64 skipped;
} ImportCounts;

/* The caller sets the partner, the reading's source and format, and the import_id. */
typedef struct Intake
{
	const char *partner;
	Reading reading;
	ImportCounts counts;

	DateADT first_day; /* of its rows; infinite if it has none */
	DateADT last_day;
	int nstatements;
	bool has_bank_entries;
	bool has_provisional_entries;
} Intake;

extern void intake_run(Intake *intake);

#endif
