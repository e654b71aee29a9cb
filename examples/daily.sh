#!/bin/bash
# daily.sh PARTNER REPORT.html [LEDGER_FILE...]
#
# Imports the files, reconciles, and writes the report with a CSV of the leftovers beside it.
# Then closes each month that is over, once its ledger has come.
# It needs only psql, which finds the database through PGHOST and the like, and the level "operator".
# Exits 0 if all is well, 1 if someone must act, and 2 if the job itself failed.
#
#   15 7 * * *  daily.sh acme /srv/reports/acme.html /srv/ledgers/acme/*.csv
set -euo pipefail
trap 'exit 2' ERR

if (($# < 2)); then
    echo "usage: $0 PARTNER REPORT.html [LEDGER_FILE...]" >&2
    exit 2
fi
partner=$1 report=$2
shift 2

sql() {
    psql --no-psqlrc --quiet --no-align --tuples-only --set ON_ERROR_STOP=1 --set partner="$partner" "$@"
}

# A file that has come before adds nothing. One that is refused does not keep the report from going out.
status=0
for file; do
    sql --set file="$file" >/dev/null <<'SQL' || status=2
BEGIN;
\lo_import :file
SELECT FROM batchrecon.import_ledger_lo(:'partner', :LASTOID, :'file');
\lo_unlink :LASTOID
COMMIT;
SQL
done

run=$(sql <<<"SELECT run_id FROM batchrecon.run_reconciliation(:'partner')")
sql --set run="$run" <<<"SELECT batchrecon.reconciliation_report(:run)" >"$report"
sql <<<"SELECT batchrecon.leftovers_csv(:'partner')" >"${report%.html}.csv"

# A closed month never changes, so none is closed while a file is missing from it.
if ((status == 0)); then
    sql >/dev/null <<'SQL'
SELECT format('SELECT FROM batchrecon.close_period(%L, %L, %L)', partner, through, 'daily job')
  FROM batchrecon.months_to_close WHERE partner = :'partner' ORDER BY through \gexec
SQL
fi

waiting=$(sql <<<"SELECT work_items FROM batchrecon.health WHERE partner = :'partner'")
if ((waiting > 0)); then
    echo "Waiting for a person at $partner: $waiting. See $report"
    ((status > 0)) || status=1
fi
exit "$status"
