CREATE FUNCTION batchrecon.close_period(partner text, through date, note text DEFAULT NULL)
RETURNS TABLE (partner text, through date, currency text, opening_gap numeric, outbox_amount numeric,
               ledger_amount numeric, closing_gap numeric, closed_by text, closed_at timestamptz, note text)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 3 AS 'MODULE_PATHNAME', 'batchrecon_close_period';
COMMENT ON FUNCTION batchrecon.close_period IS
    'Closes a month, or any span, for good. It clears what agrees, so that later runs need not read it.';

-- Takes each side's sum of all rows up to a period's last day. The period holds what the earlier ones do not.
CREATE FUNCTION batchrecon.next_period(partner text, currencies text[], are_ours boolean[], sums numeric[])
RETURNS TABLE (currency text, opening_gap numeric, outbox_amount numeric, ledger_amount numeric)
LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT currency, sum(gap), sum(ours), sum(theirs)
      FROM (SELECT currency, 0, CASE WHEN is_ours THEN amount ELSE 0 END, CASE WHEN is_ours THEN 0 ELSE amount END
              FROM unnest(currencies, are_ours, sums) seen (currency, is_ours, amount)
            UNION ALL
            SELECT currency, ledger_amount - outbox_amount, -outbox_amount, -ledger_amount
              FROM batchrecon.close_amounts WHERE partner = $1) parts (currency, gap, ours, theirs)
     GROUP BY currency
$$;
COMMENT ON FUNCTION batchrecon.next_period IS 'Internal: the amounts of the period that is being closed.';

CREATE FUNCTION batchrecon.obstacle_to_clearing() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Index %s would no longer guard the cleared rows, nor serve a foreign key.', indexrelid::regclass)
      FROM pg_index WHERE indrelid = 'batchrecon.ledger_entries'::regclass AND (indisunique OR indisexclusion)
    UNION ALL
    SELECT format('Publication %I has batchrecon.%s but not batchrecon.%s, so its subscribers would lose the rows.',
                  p.pubname, part.open, part.cleared)
      FROM pg_publication p,
           (VALUES ('ledger_entries', 'cleared_entries'), ('open_movements', 'cleared_movements')) part (open, cleared),
           LATERAL (SELECT array_agg(tablename::text) FROM pg_publication_tables t
                     WHERE t.pubname = p.pubname AND schemaname = 'batchrecon') published (tables)
     WHERE p.pubdelete AND part.open = ANY (tables) AND part.cleared <> ALL (tables)
$$;
COMMENT ON FUNCTION batchrecon.obstacle_to_clearing IS 'Internal: why rows must stay in the open tables, or NULL.';

CREATE FUNCTION batchrecon.reopen_cleared() RETURNS trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_reopen_cleared';
COMMENT ON FUNCTION batchrecon.reopen_cleared IS 'Internal: moves cleared rows back when they may no longer agree.';

CREATE TRIGGER check_ledger_entry BEFORE UPDATE ON batchrecon.cleared_entries
    FOR EACH ROW EXECUTE FUNCTION batchrecon.check_ledger_entry();
CREATE TRIGGER reopen_on_change
    AFTER DELETE OR UPDATE OF partner, item_id, partner_reference, kind, amount, currency, booked_on, entry_id, fee,
                              net, net_currency, payout_id ON batchrecon.cleared_entries
    FOR EACH ROW EXECUTE FUNCTION batchrecon.reopen_cleared('row');
CREATE TRIGGER reopen_on_truncate AFTER TRUNCATE ON batchrecon.cleared_entries
    EXECUTE FUNCTION batchrecon.reopen_cleared('truncate');
ALTER TABLE batchrecon.cleared_entries ENABLE ALWAYS TRIGGER check_ledger_entry,
    ENABLE ALWAYS TRIGGER reopen_on_change, ENABLE ALWAYS TRIGGER reopen_on_truncate;
COMMENT ON TRIGGER check_ledger_entry ON batchrecon.cleared_entries IS 'Checks a row that is changed with plain SQL.';
COMMENT ON TRIGGER reopen_on_change ON batchrecon.cleared_entries IS 'Reopens the rows of the close that cleared this one.';
COMMENT ON TRIGGER reopen_on_truncate ON batchrecon.cleared_entries IS 'Reopens the movements that these rows answered.';

CREATE TRIGGER reopen_on_new_first_day AFTER UPDATE ON batchrecon.partners FOR EACH ROW
    WHEN (new.reconcile_from IS DISTINCT FROM old.reconcile_from
          OR new.reconcile_from IS NOT NULL AND new.timezone <> old.timezone)
    EXECUTE FUNCTION batchrecon.reopen_cleared('first_day');
CREATE TRIGGER reopen_on_new_bank AFTER UPDATE ON batchrecon.partners FOR EACH ROW
    WHEN (new.pays_into IS NOT NULL AND new.pays_into IS DISTINCT FROM old.pays_into)
    EXECUTE FUNCTION batchrecon.reopen_cleared('bank');
ALTER TABLE batchrecon.partners
    ENABLE ALWAYS TRIGGER reopen_on_new_first_day, ENABLE ALWAYS TRIGGER reopen_on_new_bank;
COMMENT ON TRIGGER reopen_on_new_first_day ON batchrecon.partners IS
    'Reopens rows that were cleared and counted under another reconcile_from.';
COMMENT ON TRIGGER reopen_on_new_bank ON batchrecon.partners IS
    'Reopens the rows of a partner that becomes a bank, since any of its credits may be a payout.';
