CREATE VIEW batchrecon.movements AS
SELECT m.partner, m.item_id,
       CASE WHEN m.refund_of IS NULL THEN CASE m.kind WHEN 'p' THEN 'payment' ELSE 'return' END
            ELSE CASE m.kind WHEN 'p' THEN 'refund' ELSE 'refund_return' END
       END AS kind,
       m.amount, m.currency,
       -- AT TIME ZONE would take a name such as CET for a fixed offset. The colon makes it read the zone's file.
       (m.moved_at AT TIME ZONE (':' || p.timezone))::date AS day,
       m.moved_at
  FROM (SELECT partner, item_id, kind, amount, currency, refund_of, moved_at FROM batchrecon.open_movements
        UNION ALL
        SELECT partner, item_id, kind, amount, currency, refund_of, moved_at FROM batchrecon.cleared_movements) m
  JOIN batchrecon.partners p ON p.name = m.partner
 WHERE m.kind <> 'f' AND m.amount <> 0;
COMMENT ON VIEW batchrecon.movements IS
    'Our side of the books: each payment, refund, return, reversal and correction, signed as the ledger signs it.';

CREATE VIEW batchrecon.periods AS
SELECT partner, through, a.currency, coalesce(a.opening_gap, 0) AS opening_gap,
       coalesce(a.outbox_amount, 0) AS outbox_amount, coalesce(a.ledger_amount, 0) AS ledger_amount,
       coalesce(a.opening_gap + a.ledger_amount - a.outbox_amount, 0) AS closing_gap, c.closed_by, c.closed_at, c.note
  FROM batchrecon.closes c
  LEFT JOIN batchrecon.close_amounts a USING (partner, through);
COMMENT ON VIEW batchrecon.periods IS
    'Each closed period, by currency. The gap is the ledger less our side, without fees, payouts and others.';

CREATE VIEW batchrecon.period_items AS
SELECT partner, through, item_id, kind, currency, gap, owner, entry_kind, partner_reference FROM batchrecon.close_items;
COMMENT ON VIEW batchrecon.period_items IS 'What made up each closing gap, as it stood at the close.';

CREATE VIEW batchrecon.payouts AS SELECT * FROM batchrecon.list_payouts();
COMMENT ON VIEW batchrecon.payouts IS
    'Each transfer from a gateway to our bank, and whether it has arrived. Reading it takes a reconciliation.';
