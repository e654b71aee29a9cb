/*
 * pairing.c
 *	  Decides which entries of different bank messages report the same booking.
 *
 * All that are compared here have the same account, amount and direction.  An
 * entry reports a booking if they have the same day, and agree in every clue that
 * both give.  A pending one may be some days off.  Those that share the most pair
 * off first, one for one.
 *
 * Each side is divided by its traits: which clues it gives, and its status.  For
 * two such sets the clues to compare are fixed, so that one sort and merge finds
 * the pairs, however many entries have the amount.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "ledger/import/pairing.h"

#define CLUE(by) (1 << (by))
#define ALL_CLUES (CLUE(NCLUES) - 1)

/* Traits beside the clues.  Pending is the highest, so that booked ones pair off first. */
#define FINAL CLUE(NCLUES)
#define KNOWN (FINAL << 1)
#define PENDING (KNOWN << 1)
#define NTRAITS (PENDING << 1)

/* One side, with those of equal traits together. */
typedef struct ReportSets
{
	BankReport **first[NTRAITS];
	int count[NTRAITS];
	int traits[NTRAITS]; /* those that occur, in order */
	int ntraits;
} ReportSets;

static int
traits_of(const BankReport *report)
{
	int traits = report->rank >= RANK_IS_BOOKED ? 0 : PENDING;

	for (int by = 0; by < NCLUES; by++)
		traits |= report->clues[by] != 0 ? CLUE(by) : 0;
	if (report->is_final)
		traits |= report->is_known ? KNOWN : FINAL;
	return traits;
}

static int
compare_traits(const void *a, const void *b)
{
	return traits_of(*(BankReport *const *) a) - traits_of(*(BankReport *const *) b);
}

static void
divide(BankReport **reports, int count, ReportSets *sets)
{
	qsort(reports, count, sizeof(BankReport *), compare_traits);
	sets->ntraits = 0;
	for (int i = 0; i < count; i++)
	{
		int traits = traits_of(reports[i]);

		if (i == 0 || traits != sets->traits[sets->ntraits - 1])
		{
			sets->traits[sets->ntraits++] = traits;
			sets->first[traits] = &reports[i];
			sets->count[traits] = 0;
		}
		sets->count[traits]++;
		reports[i]->is_paired = false;
	}
}

static int
compare_numbers(int64 a, int64 b)
{
	return (a > b) - (a < b);
}

static int
compare_clues(const BankReport *a, const BankReport *b, int shared)
{
	for (int by = 0; by < NCLUES; by++)
		if ((shared & CLUE(by)) && a->clues[by] != b->clues[by])
			return compare_numbers(a->clues[by], b->clues[by]);
	return 0;
}

static int
compare_reports(const void *first, const void *second, void *shared)
{
	const BankReport *a = *(BankReport *const *) first;
	const BankReport *b = *(BankReport *const *) second;
	int order = compare_clues(a, b, *(int *) shared);

	CHECK_FOR_INTERRUPTS();
	if (order == 0)
		order = compare_numbers(a->day, b->day);
	return order != 0 ? order : compare_numbers(a->booking, b->booking);
}

static void
merge_sets(BankReport **entries, int nentries, BankReport **bookings, int nbookings, int shared,
		   int days)
{
	int e = 0;
	int b = 0;

	qsort_arg(entries, nentries, sizeof(BankReport *), compare_reports, &shared);
	qsort_arg(bookings, nbookings, sizeof(BankReport *), compare_reports, &shared);
	while (e < nentries && b < nbookings)
	{
		BankReport *entry = entries[e];
		BankReport *booking = bookings[b];
		int order = compare_clues(entry, booking, shared);

		if (order == 0 && abs(entry->day - booking->day) > days)
			order = compare_numbers(entry->day, booking->day);

		if (entry->is_paired || (order < 0 && !booking->is_paired))
			e++;
		else if (booking->is_paired || order > 0)
			b++;
		else
		{
			entry->booking = booking->booking;
			entry->is_paired = booking->is_paired = true;
		}
	}
}

/*
 * Fingerprints have already decided whether two statements overlap.  So a statement's entry
 * that they found to be known pairs only with a booking that a statement has reported, and
 * one that they found to be new never does.
 */
static bool
may_pair(int entry_traits, int booking_traits)
{
	if (entry_traits & KNOWN)
		return (booking_traits & FINAL) != 0;
	return (entry_traits & booking_traits & FINAL) == 0;
}

/*
 * Gives each entry that reports one of the bookings that booking's number, and
 * marks both as paired.  The entries are those of one message.
 */
void
pair_reports(BankReport **entries, int nentries, BankReport **bookings, int nbookings)
{
	static const int best_first[] = {CLUE(BY_REFERENCE) | CLUE(BY_IDS), CLUE(BY_REFERENCE),
									 CLUE(BY_IDS), CLUE(BY_TEXT), 0};
	ReportSets ours;
	ReportSets theirs;

	divide(entries, nentries, &ours);
	divide(bookings, nbookings, &theirs);
	for (int round = 0; round < lengthof(best_first); round++)
		for (int i = 0; i < ours.ntraits; i++)
			for (int j = 0; j < theirs.ntraits; j++)
			{
				int entry = ours.traits[i];
				int booking = theirs.traits[j];

				if ((entry & booking & ALL_CLUES) == best_first[round] && may_pair(entry, booking))
					merge_sets(ours.first[entry], ours.count[entry], theirs.first[booking],
							   theirs.count[booking], best_first[round],
							   (entry | booking) & PENDING ? PENDING_DAYS : 0);
			}
}

static bool
share_a_clue(const BankReport *a, const BankReport *b)
{
	for (int by = 0; by < NCLUES; by++)
		if (a->clues[by] != 0 && a->clues[by] == b->clues[by])
			return true;
	return false;
}

/*
 * Adds what an entry tells to what is known of its booking.  If only amount and
 * day have paired them, they may yet be two.  Their clues are then not mixed: the
 * booking has those of the entry that is in the ledger, for a statement to match.
 */
void
report_absorb(BankReport *booking, const BankReport *entry)
{
	bool is_confirmed = share_a_clue(booking, entry);

	for (int by = 0; by < NCLUES; by++)
		if (is_confirmed ? booking->clues[by] == 0 : entry->rank > booking->rank)
			booking->clues[by] = entry->clues[by];
	if (booking->rank < RANK_IS_BOOKED)
		booking->day = entry->day;
	booking->rank = Max(booking->rank, entry->rank);
	booking->is_final |= entry->is_final;
}
