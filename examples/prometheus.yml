# For sql_exporter (github.com/justwatchcom/sql_exporter), which Debian and Ubuntu call prometheus-sql-exporter.
# Install it as /etc/prometheus-sql-exporter.yml, and set the connection. Its role needs the level "reader".
#
# Each value is a series such as sql_batchrecon{partner="acme", owner="mina", col="unknown"}.
jobs:
  - name: batchrecon
    interval: 1m
    connections:
      - postgres://monitor@/payments?host=/var/run/postgresql&sslmode=disable
    queries:
      - name: batchrecon
        help: The columns of batchrecon.health. Times are Unix times, or 0 for never.
        labels: [partner, owner]
        values: [pending, in_flight, submitted, unknown, needs_fix, work_items, discrepancies, contradictions,
                 paused, failing, recovery_hold, oldest_due_seconds, oldest_work_seconds,
                 last_run_time, last_accepted_time, read_time]
        query: |
          SELECT partner, owner, pending, in_flight, submitted, unknown, needs_fix,
                 work_items, discrepancies, contradictions,
                 (paused OR paused_until IS NOT NULL)::int AS paused,
                 (failing_since IS NOT NULL)::int AS failing,
                 (recovery_hold IS NOT NULL)::int AS recovery_hold,
                 coalesce(extract(epoch FROM now - oldest_due_at), 0)::float8 AS oldest_due_seconds,
                 coalesce(extract(epoch FROM now - oldest_work_at), 0)::float8 AS oldest_work_seconds,
                 coalesce(extract(epoch FROM last_run_at), 0)::float8 AS last_run_time,
                 coalesce(extract(epoch FROM last_accepted_at), 0)::float8 AS last_accepted_time,
                 extract(epoch FROM now)::float8 AS read_time
            FROM batchrecon.health, batchrecon.clock() now
