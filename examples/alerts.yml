# Prometheus alert rules for the metrics of prometheus.yml. Add this file to Prometheus's rule_files.
# "page" means that money has stopped moving, or may have moved wrongly. "ticket" can wait for working hours.
groups:
  - name: batchrecon
    rules:
      # The exporter repeats its last values while the database is out of reach, so the time of reading counts.
      - alert: BatchreconMetricsStale
        expr: time() - min without (partner, owner, col) (sql_batchrecon{col="read_time"}) > 300
          or absent(sql_batchrecon)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: batchrecon.health cannot be read
          next_step: Check the exporter and the database. No other batchrecon alert can fire meanwhile.

      - alert: BatchreconRecoveryHold
        expr: max without (partner, owner, col) (sql_batchrecon{col="recovery_hold"}) == 1
        labels: {severity: page}
        annotations:
          summary: Nothing is sent, because a restore or failover may have lost claims
          next_step: Call hold_after_recovery(), or resume_sending() if you know that nothing was lost.

      - alert: BatchreconPartnerFailing
        expr: sql_batchrecon{col="failing"} == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.partner }} has skipped or not answered every batch for 15 minutes"
          next_step: Read the reason in work_items. A wrong API key is the usual cause.

      - alert: BatchreconSendersBehind
        expr: sql_batchrecon{col="oldest_due_seconds"} > 600 unless ignoring (col) sql_batchrecon{col="paused"} == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A payment to {{ $labels.partner }} has waited {{ $value | humanizeDuration }} for a sender"
          next_step: See that a sender is running, or start more.

      - alert: BatchreconContradiction
        expr: sql_batchrecon{col="contradictions"} > 0
        labels: {severity: page}
        annotations:
          summary: "Contradictions at {{ $labels.partner }}: {{ $value }}"
          next_step: Money may have moved twice, or not at all. Find them in work_items, and read their history().

      - alert: BatchreconPartnerPaused
        expr: sql_batchrecon{col="paused"} == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.partner }} has been paused for an hour"
          next_step: If it should be sending, call set_partner() with paused => false.

      - alert: BatchreconPaymentsInDoubt
        expr: sql_batchrecon{col="unknown"} > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Payments to {{ $labels.partner }} that may or may not be paid: {{ $value }}"
          next_step: Ask the partner, and call resolve_payment().

      - alert: BatchreconDiscrepancies
        expr: sql_batchrecon{col="discrepancies"} > 0
        labels: {severity: ticket}
        annotations:
          summary: "Open discrepancies at {{ $labels.partner }}: {{ $value }}"
          next_step: Each has its owner and next step in work_items.

      - alert: BatchreconWorkWaiting
        expr: sql_batchrecon{col="work_items"} > 0
          and ignoring (col) sql_batchrecon{col="oldest_work_seconds"} > 3 * 86400
        labels: {severity: ticket}
        annotations:
          summary: "Work at {{ $labels.partner }} has waited over three days for a person"
          next_step: Each item has its owner and next step in work_items.

      - alert: BatchreconRunOverdue
        expr: time() - sql_batchrecon{col="last_run_time"} > 25 * 3600
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.partner }} has not been reconciled for over a day"
          next_step: Check the daily job's log.
