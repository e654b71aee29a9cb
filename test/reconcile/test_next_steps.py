"""Each kind of discrepancy has an owner and a next step, and taking that step leaves the run ok."""

import datetime as dt

import pytest

from reconcile.books import MONDAY

pytestmark = pytest.mark.once

MATCH_THE_SUGGESTION = (
    "SELECT match_entries('acme', ARRAY[item_id], ARRAY[entry_id], 'a slip') FROM suggest_matches('acme')"
)
SIGN_OFF = "SELECT sign_off(partner, item_id, 'accepted', discrepancy_id) FROM work_items"
VOID_THE_LAST_FILE = "SELECT void_import(max(import_id)) FROM ledger_imports"


def expect(books, *kinds, step):
    """Runs, and checks what is open, whose it is, and that its next step has these words."""
    assert not all(ok for *_, ok in books.run().values())
    found = books.rows("SELECT kind, owner, next_step FROM work_items ORDER BY kind")
    assert [(kind, owner) for kind, owner, _ in found] == [(kind, "mina") for kind in kinds]
    assert all(step in next_step for *_, next_step in found)


@pytest.fixture(autouse=True)
def ends_ok(books):
    yield
    assert all(ok for *_, ok in books.run().values()) and not books.rows("SELECT * FROM work_items")


def test_a_mistyped_id(books):
    books.pay("inv-1042", 75)
    books.book("inv-1024", 75, MONDAY)
    expect(books, "missing_in_ledger", "missing_in_outbox", step="match_entries()")
    books.rows(MATCH_THE_SUGGESTION)


def test_a_payment_that_was_made_by_hand(books):
    books.book("manual", 75, MONDAY)
    expect(books, "missing_in_outbox", step="adopt it")
    books.rows("SELECT adopt_payments('acme', '{manual}', '{o}', '{75}', '{USD}', '{2026-03-02}')")


def test_a_file_that_came_twice(books):
    books.pay("a", 5)
    for reference in ("first", "second"):
        books.import_rows([("a", reference, "payment", 5, "USD", MONDAY)])
    expect(books, "duplicate_in_ledger", step="void_import()")
    books.rows(VOID_THE_LAST_FILE)


def test_a_partial_capture(books):
    books.pay("a", 100)
    books.book("a", 80, MONDAY)
    expect(books, "amount_mismatch", step="resolve_payment()")
    books.rows("SELECT resolve_payment('a', 'accepted', 'captured less', amount => 80)")


def test_another_currency(books):
    books.pay("a", 100)
    books.book("a", 92, MONDAY, "EUR")
    expect(books, "currency_mismatch", "currency_mismatch", step="sign off each")
    books.rows(SIGN_OFF)


def test_a_declined_payment_that_was_booked(books):
    books.pay("a", 100, outcome="declined")
    books.book("a", 100, MONDAY)
    expect(books, "status_mismatch", step="resolve_payment()")
    books.rows("SELECT resolve_payment('a', 'accepted', 'they did pay')")
    expect(books, "contradiction", step="sign it off")
    books.rows("SELECT sign_off('acme', 'a', 'paid once')")


def test_a_chargeback_that_grows_and_is_won(books):
    books.pay("a", 100)
    books.book("a", 100, MONDAY)
    books.book("a", -40, MONDAY, kind="return")
    expect(books, "status_mismatch", step="its amount with the partner, and call record_return()")
    books.rows("SELECT record_return('a', 'dp_1', 30)")
    expect(books, "amount_mismatch", step="its amount with the partner, and call record_return()")
    books.rows("SELECT record_return('a', 'dp_1', 40)")
    books.book("a", 40, MONDAY, kind="return")
    books.run()
    [(step,)] = books.rows("SELECT next_step FROM work_items")
    assert "record_return() with reversed" in step
    books.rows("SELECT record_return('a', 'dp_1', reversed => true)")


def test_a_batch_entry_that_falls_short(books):
    books.rows("SELECT FROM request_payments('acme', '{a, b, c}', '{1, 2, 3}', '{100, 120, 80}', '{USD, USD, USD}')")
    batch = books.value("SELECT batch_id FROM claim_batch('acme')")
    books.rows("SELECT FROM record_result(%s, NULL, 'accepted')", batch)
    books.book(str(batch), 220, MONDAY)
    expect(books, "batch_mismatch", step="match_entries()")

    books.rows("SELECT match_entries(partner, '{a, b}', entry_ids, 'as they say') FROM discrepancies")
    expect(books, "missing_in_ledger", step="ask the partner")
    books.book("c", 80, MONDAY)


@pytest.fixture
def paid_out(books):
    books.partner("bank")
    books.partner(pays_into="bank")
    books.pay("a", 100)
    books.db.execute("""INSERT INTO ledger_entries (partner, item_id, kind, amount, currency, booked_on, net, payout_id)
                        VALUES ('acme', 'a', 'payment', 100, 'USD', '2026-03-02', 100, 'po_1'),
                               ('acme', NULL, 'payout', -100, 'USD', '2026-03-03', -100, 'po_1')""")
    books.at(MONDAY + dt.timedelta(days=10))
    books.book(None, -1, MONDAY + dt.timedelta(days=9), kind="fee", partner="bank")


def test_a_payout_that_is_missing(books, paid_out):
    expect(books, "payout_missing", step="import the bank statement")
    books.import_rows([(None, "ACME po_1", "payment", 100, "USD", "2026-03-10")], partner="bank")


def test_a_payout_that_arrives_less_a_charge(books, paid_out):
    books.run()
    books.at(MONDAY + dt.timedelta(days=12))
    books.import_rows([(None, "ACME po_1", "payment", 85, "USD", "2026-03-10")], partner="bank")
    expect(books, "payout_mismatch", step="sign off")
    assert books.value("SELECT age FROM work_items").days == 2
    books.rows("SELECT sign_off('acme', 'po_1', 'the bank''s charge')")


def import_statement(books, day, opening, closing):
    """An MT940 statement with a credit of 10 for a new payment."""
    books.rows("SELECT adopt_payments('acme', %s, '{o}', '{10}', '{EUR}', %s::timestamptz[])", [f"p{day}"], [MONDAY])
    lines = [
        f":20:S{day}",
        ":25:DE02120300000000202051",
        f":28C:{day}/1",
        f":60F:C26030{day}EUR{opening},00",
        f":61:26030{day}C10,00NTRFp{day}",
        f":62F:C26030{day}EUR{closing},00",
    ]
    books.rows("""SELECT import_ledger('acme', %s, format => '{"preset": "mt940"}')""", "\n".join(lines).encode())


def test_a_statement_that_does_not_add_up(books):
    import_statement(books, 2, 0, 4010)
    expect(books, "statement_mismatch", step="void_import()")
    books.rows(VOID_THE_LAST_FILE)
    import_statement(books, 2, 0, 10)


def test_a_statement_that_was_skipped(books):
    books.at(MONDAY + dt.timedelta(days=2))
    import_statement(books, 2, 0, 10)
    import_statement(books, 4, 20, 30)
    expect(books, "statement_gap", step="import them")
    assert books.run("acme") == {"acme": (0, 1, 0, False)}
    import_statement(books, 3, 10, 20)


def test_a_ledger_that_is_late(books):
    books.pay("a", 1)
    books.at(MONDAY + dt.timedelta(days=3))
    expect(books, "ledger_overdue", step="import it")
    books.import_rows([("a", None, "payment", 1, "USD", MONDAY)])
