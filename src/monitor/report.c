/*
 * report.c
 *	  One page on a run, for finance to open from an e-mail.
 *
 * It has no script and fetches nothing.  Long lists are summed up in full, and
 * then shown only in part, so the page stays small however bad the day was.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "monitor/html.h"
#include "reconcile/run.h"

#define MAX_LISTED "200"

/* The partners of run $1. */
#define ITS_PARTNERS "(SELECT partner FROM batchrecon.runs WHERE run_id = $1)"

/* Of their payments up to that run, those that wait for a person now. */
#define ITS_PAYMENTS \
	"batchrecon.work_items w WHERE discrepancy_id IS NULL AND since <= (" \
	"SELECT ran_at FROM batchrecon.runs WHERE partner = w.partner AND run_id = $1)"

/* Those payments, and the discrepancies that the run left open. */
#define LEFTOVERS \
	"WITH leftovers AS (" \
	"SELECT partner, coalesce(item_id, 'ref. ' || partner_reference, '(no id)') AS item, kind," \
	" NULL AS reason, currency, outbox_amount AS ours, ledger_amount AS theirs," \
	" abs(ledger_amount - outbox_amount) AS at_stake, first_seen AS since," \
	" opened_run = $1 AS is_new, next_step, owner FROM batchrecon.discrepancies" \
	" WHERE partner IN " ITS_PARTNERS " AND opened_run <= $1" \
	" AND (standing AND closed_run IS NULL OR closed_run > $1)" \
	" UNION ALL SELECT partner, item_id, kind, reason, currency, amount, NULL, abs(amount), since," \
	" false, next_step, owner FROM " ITS_PAYMENTS ")"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
	"<meta name=viewport content='width=device-width, initial-scale=1'>\n"
	"<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1120px;"
	"margin:0 auto;padding:24px}\n"
	"header{padding:16px 20px;border-left:6px solid #1a7f4b;background:#ecf8f1}\n"
	"header.bad{border-color:#b42318;background:#fdf0ee}\n"
	"h1{font-size:24px;margin:0 0 4px}h2{font-size:17px;margin:28px 0 8px}p{margin:6px 0}\n"
	".scroll{overflow-x:auto}table{border-collapse:collapse;width:100%;font-size:14px}\n"
	"th,td{text-align:left;vertical-align:top;padding:6px 12px 6px 0;border-bottom:1px solid #e1e5ea}\n"
	"th{color:#566170;font-weight:600;vertical-align:bottom;border-color:#9aa4b1}\n"
	".number{text-align:right;font-variant-numeric:tabular-nums}td.number,.word{white-space:nowrap}\n"
	".id{font-family:ui-monospace,monospace;font-size:13px;overflow-wrap:anywhere;min-width:7em}\n"
	".alarm{color:#b42318;fill:#b42318;font-weight:600}.note{color:#566170;font-size:13px}\n"
	"svg{width:100%;min-width:640px;font-size:12px;fill:#566170}\n"
	".axis{stroke:#e1e5ea}.drift{stroke:#b42318;stroke-dasharray:4 3}\n"
	"i{display:inline-block;width:10px;height:10px;margin-left:12px}\n"
	".new{fill:#b42318;background:#b42318}.carried{fill:#f0a79e;background:#f0a79e}"
	".none{fill:#1a7f4b;background:#1a7f4b}\n"
	"</style>\n";

typedef struct Summary
{
	SqlValue run_id;
	char *ran_at;
	int64 opened;
	int64 carried;
	int64 closed;
	int64 payments; /* that wait for a person */
} Summary;

static Summary
summarize(SqlValue run_id)
{
	static OwnerQuery last = {"SELECT max(run_id) FROM batchrecon.runs", .stable = true};
	static OwnerQuery query = {
		"SELECT to_char(max(ran_at) AT TIME ZONE 'UTC', 'FMDD Mon YYYY, HH24:MI \"UTC\"'),"
		" sum(opened)::bigint, sum(carried)::bigint, sum(closed)::bigint,"
		" (SELECT count(*) FROM " ITS_PAYMENTS ")"
		" FROM batchrecon.runs WHERE run_id = $1",
		{INT8OID},
		.stable = true};
	SqlValue *row;

	if (run_id.isnull)
		run_id = owner_query(&last, 0, NULL).values[0];
	row = owner_query(&query, VALUES(run_id)).values;
	if (row[0].isnull)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND), errmsg("there is no such run"),
				errhint("Pass a run_id that run_reconciliation() returned."));

	return (Summary){run_id,
					 value_string(row[0]),
					 DatumGetInt64(row[1].value),
					 DatumGetInt64(row[2].value),
					 DatumGetInt64(row[3].value),
					 DatumGetInt64(row[4].value)};
}

static void
write_verdict(StringInfo page, const Summary *run)
{
	if (run->opened + run->carried == 0)
		appendStringInfoString(page, "The books agree");
	else
		html_count(page, run->opened + run->carried, "difference is open", "differences are open");
	if (run->payments > 0)
	{
		appendStringInfoString(page, run->opened + run->carried == 0 ? ", but " : ", and ");
		html_count(page, run->payments, "payment needs a person", "payments need a person");
	}
}

static void
write_header(StringInfo page, const Summary *run)
{
	appendStringInfoString(page, "<title>");
	write_verdict(page, run);
	appendStringInfo(page, "</title>\n</head>\n<body>\n<header%s><h1>",
					 run->opened + run->carried + run->payments > 0 ? " class=bad" : "");
	write_verdict(page, run);

	appendStringInfoString(page, "</h1>\n<p>Since the last run: ");
	html_count(page, run->opened, "new, ", "new, ");
	html_count(page, run->carried, "carried, ", "carried, ");
	html_count(page, run->closed, "closed.", "closed.");
	appendStringInfo(page,
					 "</p>\n<p class=note>Reconciliation run " INT64_FORMAT ", %s</p></header>\n",
					 DatumGetInt64(run->run_id.value), run->ran_at);
}

static void
write_section(StringInfo page, const char *title, const Heading *headings, Rows rows,
			  const char *if_none)
{
	appendStringInfo(page, "<h2>%s</h2>\n", title);
	if (rows.count > 0)
		html_table(page, headings, rows);
	else
		appendStringInfo(page, "<p>%s</p>\n", if_none);
}

static void
write_totals(StringInfo page, const Summary *run)
{
	static OwnerQuery query = {
		"SELECT partner, currency, outbox_count::text, outbox_amount::text, ledger_count::text,"
		" ledger_amount::text, in_transit_amount::text,"
		" (ledger_amount + in_transit_amount - outbox_amount)::text, differences::text,"
		" failed_amount::text, waiting_amount::text, other_amount::text,"
		" coalesce(to_char(ledger_reaches, 'FMDD Mon YYYY'), 'none yet')"
		" FROM batchrecon.reconciliation_runs WHERE run_id = $1 AND currency IS NOT NULL"
		" ORDER BY 1, 2",
		{INT8OID},
		.stable = true};
	static const Heading headings[] = {
		{"Partner", CELL_TEXT},		 {"Currency", CELL_WORD},		{"Our items", CELL_NUMBER},
		{"Our sum", CELL_NUMBER},	 {"Ledger items", CELL_NUMBER}, {"Ledger sum", CELL_NUMBER},
		{"In transit", CELL_NUMBER}, {"Other gap", CELL_ALARM},		{"Differing items", CELL_ALARM},
		{"Failed", CELL_NUMBER},	 {"Waiting", CELL_NUMBER},		{"Fees and other", CELL_NUMBER},
		{"Booked to", CELL_WORD}};

	write_section(page, "Both sides", headings, owner_query(&query, VALUES(run->run_id)),
				  "Neither side has any payments yet.");
	appendStringInfoString(
		page, "<p class=note>All days so far, with any differences that were signed off.</p>\n");
}

static void
write_changes(StringInfo page, const Summary *run)
{
	static OwnerQuery query = {
		"SELECT (ARRAY['New', 'Carried', 'Closed'])[change], partner, replace(kind, '_', ' '),"
		" count(*)::text, currency, sum(ledger_amount - outbox_amount)::text"
		" FROM batchrecon.differences,"
		" LATERAL (SELECT CASE $1 WHEN opened_run THEN 1 WHEN closed_run THEN 3 ELSE 2 END) c (change)"
		" WHERE partner IN " ITS_PARTNERS " AND opened_run <= $1"
		" AND (standing AND closed_run IS NULL OR closed_run >= $1)"
		" GROUP BY change, partner, kind, currency ORDER BY change, partner, kind, currency",
		{INT8OID},
		.stable = true};
	static const Heading headings[] = {{"Change", CELL_WORD},	{"Partner", CELL_TEXT},
									   {"Kind", CELL_WORD},		{"Items", CELL_NUMBER},
									   {"Currency", CELL_WORD}, {"Ledger less ours", CELL_NUMBER}};

	write_section(page, "Since the last run", headings, owner_query(&query, VALUES(run->run_id)),
				  "Nothing was opened, carried or closed.");
}

/* Partners may be run one at a time, so each run shows every partner as it last stood. */
static void
write_chart(StringInfo page, const Summary *run)
{
	static OwnerQuery query = {
		"SELECT to_char(recent.ran_at AT TIME ZONE 'UTC', 'FMDD Mon'),"
		" sum(r.carried + CASE r.run_id WHEN recent.run_id THEN 0 ELSE r.opened END)::bigint,"
		" sum(CASE r.run_id WHEN recent.run_id THEN r.opened ELSE 0 END)::bigint"
		" FROM (SELECT DISTINCT run_id, ran_at FROM batchrecon.runs"
		" WHERE run_id <= $1 AND partner IN " ITS_PARTNERS " ORDER BY 1 DESC LIMIT " CppAsString2(
			CHART_RUNS) ") recent, " ITS_PARTNERS " p,"
						" LATERAL (SELECT * FROM batchrecon.runs WHERE partner = p.partner"
						" AND run_id <= recent.run_id ORDER BY run_id DESC LIMIT 1) r"
						" GROUP BY recent.run_id, recent.ran_at ORDER BY recent.run_id",
		{INT8OID},
		.stable = true};

	appendStringInfoString(page, "<h2>Open differences at each run</h2>\n");
	html_chart(page, owner_query(&query, VALUES(run->run_id)));
}

static void
write_owners(StringInfo page, const Summary *run)
{
	static OwnerQuery query = {
		LEFTOVERS
		" SELECT partner, replace(kind, '_', ' '), count(*)::text, currency,"
		" sum(at_stake)::text, date_part('day', batchrecon.clock() - min(since))::text, owner"
		" FROM leftovers GROUP BY owner, partner, kind, currency"
		" ORDER BY count(*) DESC, owner, partner, kind, currency LIMIT " MAX_LISTED,
		{INT8OID},
		.stable = true};
	static const Heading headings[] = {{"Partner", CELL_TEXT},	  {"Kind", CELL_WORD},
									   {"Items", CELL_NUMBER},	  {"Currency", CELL_WORD},
									   {"At stake", CELL_NUMBER}, {"Oldest, in days", CELL_NUMBER},
									   {"Owner", CELL_TEXT}};

	write_section(page, "Leftovers, summed up", headings, owner_query(&query, VALUES(run->run_id)),
				  "");
}

static void
write_leftovers(StringInfo page, const Summary *run)
{
	static OwnerQuery query = {
		LEFTOVERS
		" SELECT partner, CASE WHEN kind <> 'ledger_overdue' THEN item END,"
		" replace(kind, '_', ' ') || coalesce(': ' || left(reason, 100), ''),"
		" currency, ours::text, theirs::text, CASE WHEN is_new THEN 'new'"
		" WHEN batchrecon.clock() - since < '2 days'"
		" THEN floor(extract(epoch FROM batchrecon.clock() - since) / 3600) || ' h'"
		" ELSE date_part('day', batchrecon.clock() - since) || ' days' END, next_step, owner"
		" FROM (SELECT * FROM leftovers"
		" ORDER BY at_stake DESC, since, partner, item LIMIT " MAX_LISTED ") largest",
		{INT8OID},
		.stable = true};
	static const Heading headings[] = {
		{"Partner", CELL_TEXT},	 {"Item", CELL_ID},		   {"What", CELL_TEXT},
		{"Currency", CELL_WORD}, {"Ours", CELL_NUMBER},	   {"Ledger", CELL_NUMBER},
		{"Age", CELL_WORD},		 {"Next step", CELL_TEXT}, {"Owner", CELL_TEXT}};
	Rows rows = owner_query(&query, VALUES(run->run_id));
	int64 unlisted = run->opened + run->carried + run->payments - (int64) rows.count;

	if (unlisted > 0)
		write_owners(page, run);
	write_section(page, unlisted > 0 ? "The " MAX_LISTED " largest leftovers" : "Leftovers",
				  headings, rows, "Nothing waits for a person.");
	if (unlisted > 0)
	{
		appendStringInfoString(page, "<p class=note>");
		html_count(page, unlisted, "more is", "more are");
		appendStringInfoString(page, " in batchrecon.leftovers_csv().</p>\n");
	}
}

SQL_FUNCTION(batchrecon_reconciliation_report)
{
	Summary run;
	StringInfoData page;

	push_fresh_snapshot();
	run = summarize(ARG(0));
	initStringInfo(&page);
	appendStringInfoString(&page, head);
	write_header(&page, &run);
	write_totals(&page, &run);
	write_changes(&page, &run);
	write_chart(&page, &run);
	write_leftovers(&page, &run);
	appendStringInfoString(&page, "</body>\n</html>");
	PopActiveSnapshot();
	PG_RETURN_TEXT_P(cstring_to_text_with_len(page.data, page.len));
}
