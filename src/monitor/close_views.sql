-- A closed month never changes, so it waits for the ledger to reach its last day, but for no more than a week.
CREATE VIEW batchrecon.months_to_close AS
SELECT p.name AS partner, month.through
  FROM batchrecon.partners p
 CROSS JOIN LATERAL (SELECT ledger_reaches FROM batchrecon.runs WHERE partner = p.name ORDER BY run_id DESC LIMIT 1) r
 CROSS JOIN LATERAL (SELECT (batchrecon.clock() AT TIME ZONE p.timezone)::date,
                            (SELECT max(through) FROM batchrecon.closes WHERE partner = p.name)) d (today, closed_to)
 -- The first day of each month that follows an open one. A first close takes in all earlier months.
 CROSS JOIN generate_series(coalesce(date_trunc('month', d.closed_to + interval '1 day') + '1 month',
                                     date_trunc('month', d.today::timestamp)), d.today::timestamp, '1 month') next_month
 CROSS JOIN LATERAL (SELECT next_month::date - 1) month (through)
 WHERE r.ledger_reaches IS NOT NULL AND (r.ledger_reaches >= month.through OR d.today > month.through + 7);
COMMENT ON VIEW batchrecon.months_to_close IS 'The months that are ready for close_period(), by their last day.';

