# For promtool test rules. Each alert is quiet at one time, and fires at a later one. Samples are a minute apart.
rule_files: [../../examples/alerts.yml]

tests:
  - name: the exporter repeats its last reading
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="read_time"}
        values: 0+60x10 600+0x30
    alert_rule_test:
      - {alertname: BatchreconMetricsStale, eval_time: 19m}
      - alertname: BatchreconMetricsStale
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: "batchrecon.health cannot be read"
              next_step: Check the exporter and the database. No other batchrecon alert can fire meanwhile.

  - name: the exporter is gone
    interval: 1m
    alert_rule_test:
      - {alertname: BatchreconMetricsStale, eval_time: 4m}
      - alertname: BatchreconMetricsStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: "batchrecon.health cannot be read"
              next_step: Check the exporter and the database. No other batchrecon alert can fire meanwhile.

  - name: a restore holds every partner, and pages once
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="recovery_hold"}
        values: 0 0 1 1
      - series: sql_batchrecon{partner="bank", owner="mina", col="recovery_hold"}
        values: 0 0 1 1
    alert_rule_test:
      - {alertname: BatchreconRecoveryHold, eval_time: 1m}
      - alertname: BatchreconRecoveryHold
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: "Nothing is sent, because a restore or failover may have lost claims"
              next_step: Call hold_after_recovery(), or resume_sending() if you know that nothing was lost.

  - name: a partner fails
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="failing"}
        values: 0 0 1 1
    alert_rule_test:
      - {alertname: BatchreconPartnerFailing, eval_time: 1m}
      - alertname: BatchreconPartnerFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page, partner: acme, owner: mina, col: failing}
            exp_annotations:
              summary: "acme has skipped or not answered every batch for 15 minutes"
              next_step: Read the reason in work_items. A wrong API key is the usual cause.

  - name: no sender runs, which does not matter for a paused partner
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="oldest_due_seconds"}
        values: 0+60x30
      - series: sql_batchrecon{partner="acme", owner="mina", col="paused"}
        values: 0x30
      - series: sql_batchrecon{partner="bank", owner="mina", col="oldest_due_seconds"}
        values: 0+60x30
      - series: sql_batchrecon{partner="bank", owner="mina", col="paused"}
        values: 1x30
    alert_rule_test:
      - {alertname: BatchreconSendersBehind, eval_time: 15m}
      - alertname: BatchreconSendersBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: page, partner: acme, owner: mina, col: oldest_due_seconds}
            exp_annotations:
              summary: "A payment to acme has waited 20m 0s for a sender"
              next_step: See that a sender is running, or start more.

  - name: a contradiction
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="contradictions"}
        values: 0 0 2 2
    alert_rule_test:
      - {alertname: BatchreconContradiction, eval_time: 1m}
      - alertname: BatchreconContradiction
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: page, partner: acme, owner: mina, col: contradictions}
            exp_annotations:
              summary: "Contradictions at acme: 2"
              next_step: Money may have moved twice, or not at all. Find them in work_items, and read their history().

  - name: a long pause
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="paused"}
        values: 1x70
    alert_rule_test:
      - {alertname: BatchreconPartnerPaused, eval_time: 59m}
      - alertname: BatchreconPartnerPaused
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: ticket, partner: acme, owner: mina, col: paused}
            exp_annotations:
              summary: "acme has been paused for an hour"
              next_step: If it should be sending, call set_partner() with paused => false.

  - name: doubt that lasts
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="unknown"}
        values: 3x70
    alert_rule_test:
      - {alertname: BatchreconPaymentsInDoubt, eval_time: 59m}
      - alertname: BatchreconPaymentsInDoubt
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: ticket, partner: acme, owner: mina, col: unknown}
            exp_annotations:
              summary: "Payments to acme that may or may not be paid: 3"
              next_step: Ask the partner, and call resolve_payment().

  - name: a run finds differences
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="discrepancies"}
        values: 0 0 4 4
    alert_rule_test:
      - {alertname: BatchreconDiscrepancies, eval_time: 1m}
      - alertname: BatchreconDiscrepancies
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: ticket, partner: acme, owner: mina, col: discrepancies}
            exp_annotations:
              summary: "Open discrepancies at acme: 4"
              next_step: Each has its owner and next step in work_items.

  - name: work grows old
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="work_items"}
        values: 1x10
      - series: sql_batchrecon{partner="acme", owner="mina", col="oldest_work_seconds"}
        values: 259000+60x10
    alert_rule_test:
      - {alertname: BatchreconWorkWaiting, eval_time: 3m}
      - alertname: BatchreconWorkWaiting
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: ticket, partner: acme, owner: mina, col: work_items}
            exp_annotations:
              summary: "Work at acme has waited over three days for a person"
              next_step: Each item has its owner and next step in work_items.

  - name: the daily job stops
    interval: 1m
    input_series:
      - series: sql_batchrecon{partner="acme", owner="mina", col="last_run_time"}
        values: 0x1600
    alert_rule_test:
      - {alertname: BatchreconRunOverdue, eval_time: 25h}
      - alertname: BatchreconRunOverdue
        eval_time: 26h5m
        exp_alerts:
          - exp_labels: {severity: ticket, partner: acme, owner: mina, col: last_run_time}
            exp_annotations:
              summary: "acme has not been reconciled for over a day"
              next_step: Check the daily job's log.
