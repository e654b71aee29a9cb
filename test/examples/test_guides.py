"""The guides end with books that agree, and any one change of a ledger row shows, at that row's item alone."""

import datetime as dt

import manual
import pytest
from reconcile.books import Books

COLUMNS = "partner, item_id, partner_reference, kind, amount, currency, booked_on, fee, net, net_currency, payout_id"
CHANGES = {
    "taken away": "DELETE FROM ledger_entries WHERE entry_id = %s",
    "doubled": f"""INSERT INTO ledger_entries ({COLUMNS}, description)
                   SELECT {COLUMNS}, description FROM ledger_entries WHERE entry_id = %s""",
    "a cent more": "UPDATE ledger_entries SET amount = amount + 0.01, net = net + 0.01 WHERE entry_id = %s",
    "in pounds": """UPDATE ledger_entries SET currency = 'GBP', net_currency = CASE WHEN net IS NOT NULL THEN 'GBP' END
                     WHERE entry_id = %s""",
}

# For each ledger row in order, the items and payouts that a change of it may put in question.
CARDS = [
    {"order-1", "po_1"},
    {"order-2", "po_1"},
    {"order-2", "po_1"},
    {"order-3", "po_1"},
    {"refund-1", "po_1"},
    {"refund-2", "po_1"},
    {"refund-2", "po_1"},
    {"order-2", "po_1"},
    {"order-2", "po_1"},
    {"po_1"},
    {"po_1", "E1"},  # without the payout, the bank's credit has no counterpart
    {"po_1"},
]
BANK_PAYOUTS = [
    {"april-ana", "april-ben", "april-dev", "april-fay"},
    {"april-ben"},
    {"april-ben-2", "april-cho-2", "april-eva-2"},
]


@pytest.mark.parametrize("closed", [False, True], ids=["open", "closed"])
@pytest.mark.parametrize("page, concerned", [("cards", CARDS), ("bank-payouts", BANK_PAYOUTS)], ids=["cards", "bank"])
def test_each_change_of_a_ledger_row_is_found(cluster, database, db, page, concerned, closed):
    manual.run(f"docs/{page}.md", cluster.env(database), stop_at=None if closed else "## Close the month")
    books = Books(db)
    books.at(dt.date(2026, 5, 1))
    assert books.findings() == books.rows("TABLE work_items") == []
    assert set(books.rows("SELECT closing_gap FROM periods")) == ({(0,)} if closed else set())

    rows = books.rows("SELECT entry_id, item_id, partner_reference FROM ledger_entries ORDER BY entry_id")
    faults = []
    for (entry_id, *own_names), items in zip(rows, concerned, strict=True):
        for change, statement in CHANGES.items():
            with db.transaction(force_rollback=True):
                db.execute(statement, [entry_id])
                all_is_well = all(ok for *_, ok in books.run().values())
                found = books.rows(
                    "SELECT coalesce(item_id, partner_reference), kind FROM discrepancies WHERE standing"
                )
            if all_is_well or not found or not {name for name, _ in found} <= items | set(own_names):
                faults.append(f"row {entry_id} {own_names} {change}: {found}, ok is {all_is_well}")
    assert not faults, "\n".join(faults)
