"""Large batches, whose movements the scan adds up: each movement still counts, and is found by its own names."""

import pytest

from reconcile.books import MONDAY, SETTINGS

ITEMS = 3000


@pytest.fixture(params=SETTINGS[:2], ids=["alone", "with workers"])
def batches(books, request):
    """Two batches, each with an entry for each of twelve currencies. Most items are in USD, and one is huge."""
    books.db.execute(f"SET {request.param}")
    for prefix in "ab":
        books.db.execute(f"""
            SELECT count(*) FROM generate_series(1, {ITEMS}) i,
                   request_payment('{prefix}' || i, 'acme', i, CASE i WHEN 77 THEN 1e20 ELSE 1 + i / 8.0 END,
                                   CASE WHEN i % 3 > 0 THEN 'USD' ELSE 'XX' || chr(65 + i % 11) END);
            SELECT count(*) FROM claim_batch('acme', {ITEMS}),
                   record_result(batch_id, item_id, 'accepted', partner_reference => 'ref-' || item_id)""")
    books.rows(
        """INSERT INTO ledger_entries (partner, item_id, amount, currency, booked_on)
           SELECT partner, batch_id, sum(amount), currency, %s FROM outbox GROUP BY partner, batch_id, currency
           RETURNING 1""",
        MONDAY,
    )
    assert books.findings() == []
    return books


def test_one_cent_in_one_currency_is_found(batches):
    batches.db.execute("""UPDATE ledger_entries SET amount = amount + 0.01
                           WHERE currency = 'XXA' AND item_id = (SELECT batch_id::text FROM outbox
                                                                  WHERE idempotency_key = 'b1')""")
    found = batches.rows("SELECT kind, currency, (ledger_amount - outbox_amount)::float FROM reconcile()")
    assert found == [("batch_mismatch", "XXA", 0.01)]


@pytest.mark.parametrize("item_id, reference", [("a2000", None), (None, "ref-a2000")])
def test_an_item_that_is_also_booked_alone_is_found(batches, item_id, reference):
    batches.book(item_id, 251, MONDAY, reference=reference)
    found = batches.rows("SELECT kind, currency, ledger_amount - outbox_amount FROM reconcile()")
    assert found == [("batch_mismatch", "USD", 251)]


def test_a_hand_match_of_a_whole_batch_stands_until_it_is_undone(batches):
    """Its keys are too many for one page of hand_matches."""
    batches.db.execute("""UPDATE ledger_entries SET item_id = 'misnamed'
                           WHERE item_id = (SELECT batch_id::text FROM outbox WHERE idempotency_key = 'b1')""")
    unmatched = batches.findings()
    assert len(unmatched) > ITEMS

    match = batches.value("""
        SELECT match_entries('acme', ARRAY(SELECT idempotency_key FROM outbox WHERE idempotency_key ^@ 'b'),
                             ARRAY(SELECT entry_id FROM ledger_entries WHERE item_id = 'misnamed'), 'One file.')""")
    assert batches.findings() == []
    batches.rows("SELECT unmatch(%s, 'Another file.')", match)
    assert batches.findings() == unmatched
