# A collector for sql_exporter (github.com/burningalchemist/sql_exporter). Its role needs the level "reader".
collector_name: batchrecon

metrics:
  - metric_name: batchrecon_payments
    type: gauge
    help: Unfinished payments, by status.
    key_labels: [partner]
    value_label: status
    values: [pending, in_flight, submitted, unknown, needs_fix]
    query_ref: health

  - metric_name: batchrecon_oldest_due_seconds
    type: gauge
    help: How long the oldest due payment has waited for a sender.
    key_labels: [partner]
    values: [oldest_due_seconds]
    query_ref: health

  - metric_name: batchrecon_paused
    type: gauge
    help: 1 while nothing is claimed, by a setting or because of the partner's answers.
    key_labels: [partner]
    values: [paused]
    query_ref: health

  - metric_name: batchrecon_work_items
    type: gauge
    help: Payments and discrepancies that wait for a person.
    key_labels: [partner, owner]
    values: [work_items]
    query_ref: health

  - metric_name: batchrecon_discrepancies
    type: gauge
    help: Open discrepancies.
    key_labels: [partner]
    values: [discrepancies]
    query_ref: health

  - metric_name: batchrecon_last_run_timestamp_seconds
    type: gauge
    help: When the partner was last reconciled, or 0.
    key_labels: [partner]
    values: [last_run]
    query_ref: health

queries:
  - query_name: health
    query: |
      SELECT partner, owner, pending, in_flight, submitted, unknown, needs_fix, work_items, discrepancies,
             coalesce(extract(epoch FROM batchrecon.clock() - oldest_due_at), 0)::float8 AS oldest_due_seconds,
             (paused OR paused_until IS NOT NULL)::int AS paused,
             coalesce(extract(epoch FROM last_run_at), 0)::float8 AS last_run
        FROM batchrecon.health
