"""One payment's story, and erasing what is personal in it."""

import json

import psycopg
import pytest

from reconcile.books import MONDAY

SECRET = "Erika Mustermann"


def story(books, key):
    return books.rows("SELECT event, detail, done_by FROM history(%s)", key)


def send(books, status, **more):
    """Claims all that is due, and answers it in one body."""
    claimed = books.rows("SELECT batch_id, item_id FROM claim_batch('acme')")
    results = [{"item_id": key, "status": status, **more} for _, key in claimed]
    books.rows("SELECT FROM record_response(%s, 200, %s::text)", claimed[0][0], json.dumps({"results": results}))
    return claimed[0][0]


def test_a_payments_whole_story(books):
    books.rows("SELECT request_payment('a', 'acme', 'o1', 100, 'USD')")
    first = send(books, "rejected", reason="throttled")
    books.at(MONDAY, 13)
    second = send(books, "accepted", partner_reference="ref-1")
    books.at(MONDAY, 14)
    books.rows("SELECT record_webhook('a', 'declined', 'too_late')")
    books.at(MONDAY, 15)
    books.import_rows([(None, "ref-1", "payment", 99, "USD", MONDAY), ("other", None, "payment", 5, "USD", MONDAY)])
    books.run()
    books.at(MONDAY, 16)
    number = books.value("SELECT discrepancy_id FROM work_items WHERE kind = 'amount_mismatch'")
    books.rows(
        "SELECT assign('acme', 'a', 'joon'), sign_off('acme', NULL, 'a fee', %s), reopen(%s, 'no')", *[number] * 2
    )
    books.at(MONDAY, 17)
    books.book("a", 1, MONDAY)
    books.run()
    books.at(MONDAY, 18)
    books.rows("SELECT record_return('a', 'dp_1', 40, reason => 'fraud'), record_return('a', 'dp_1', reversed => true)")
    books.refund("r", "a", 10)

    assert story(books, "a") == [
        ("requested", "100 USD, partner acme, order o1", None),
        ("sent", f"attempt 1, batch {first}", None),
        ("answer", "retry, throttled", None),
        ("sent", f"attempt 2, batch {second}", None),
        ("answer", "accepted", None),
        ("webhook", "declined, too_late", None),
        ("ledger_row", "payment of 99 USD, booked on 2026-03-02, entry 1", "postgres"),
        ("discrepancy_opened", f"amount_mismatch, discrepancy {number}", None),
        ("assign", "to joon", "postgres"),
        ("sign_off", f"discrepancy {number}, a fee", "postgres"),
        ("reopen", f"discrepancy {number}, no", "postgres"),
        ("ledger_row", "payment of 1 USD, booked on 2026-03-02, entry 3", "postgres"),
        ("discrepancy_closed", f"amount_mismatch, discrepancy {number}", None),
        ("return", "dp_1, 40 USD, fraud", None),
        ("reversal", "dp_1", None),
        ("refund_requested", "-10 USD, r", None),
    ]
    with pytest.raises(psycopg.errors.NoDataFound):
        story(books, "nothing")


def test_a_reader_sees_a_lapsed_lease_but_no_payload(database, books):
    books.rows("SELECT request_payment('a', 'acme', 'o', 1, 'USD', to_jsonb(%s::text), true)", SECRET)
    books.at(MONDAY, 13)
    books.db.execute(f"CREATE ROLE {database}_r; SELECT grant_access('{database}_r', 'reader'); SET ROLE {database}_r")

    assert story(books, "a")[2:] == [("no_answer", "unknown, lease_lapsed", None)]
    assert SECRET not in str(story(books, "a"))


ROWS_READ = """SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"""


@pytest.mark.parametrize("call", ["history('k7')", "erase_payments('{k7}', 'asked')"])
def test_no_unrelated_history_is_read(books, call):
    count = 2000
    books.db.execute(f"SELECT FROM generate_series(1, {count}) i, request_payment('k' || i, 'acme', 'o', i, 'USD')")
    books.db.execute("SELECT FROM claim_batch('acme', 5000) b, record_result(b.batch_id, b.item_id, 'accepted')")
    books.db.execute(
        "SELECT FROM outbox, record_webhook(idempotency_key, 'accepted', partner_reference => 'r' || amount)"
    )
    books.book("first", 1, MONDAY)
    books.run()
    books.db.execute("SELECT assign(partner, item_id, 'joon') FROM work_items")
    books.db.execute(f"""INSERT INTO ledger_entries (partner, item_id, amount, currency, booked_on, description)
                         SELECT partner, idempotency_key, amount, currency, '{MONDAY}', 'text' FROM outbox""")
    books.run()
    books.at(MONDAY, 48)
    books.rows("SELECT FROM close_period('acme', %s)", MONDAY)

    with books.db.transaction():
        before = books.value(ROWS_READ)
        books.rows(f"SELECT FROM {call}")
        assert books.value(ROWS_READ) - before < 100


def tables_that_hold(books, text):
    tables = books.rows("SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'batchrecon'::regnamespace"
                        " AND relkind = 'r'")  # fmt: skip
    holds = "SELECT FROM ONLY {} t WHERE strpos(t::text, %s) + strpos(t::text, %s) > 0"
    return {table for (table,) in tables if books.rows(holds.format(table), text, text.encode().hex())}


@pytest.mark.parametrize("closed", [False, True])
def test_erasing_leaves_the_name_in_no_table(books, closed):
    request = (
        "SELECT status, replayed FROM request_payment(%s, 'acme', 'o', 10, 'USD', jsonb_build_object('to', %s::text))"
    )
    books.rows(request, "a", SECRET)
    books.rows(request, "b", "somebody else")
    send(books, "submitted")
    books.rows("SELECT record_result(batch_id, 'b', 'accepted') FROM outbox WHERE idempotency_key = 'b'")
    books.rows("SELECT record_response(batch_id, 500, %s::text) FROM outbox WHERE idempotency_key = 'a'", SECRET)
    books.rows("SELECT record_webhook('a', 'accepted', NULL, 'ref-a', to_jsonb(%s::text))", SECRET)
    books.book("b", 10, MONDAY)
    books.run()
    books.rows("SELECT assign('acme', 'a', 'joon', %s), sign_off('acme', 'a', %s)", SECRET, SECRET)
    header = "item_id,partner_reference,amount,currency,booked_on,description\n"
    rows = f",ref-a,6,USD,{MONDAY},{SECRET}\n"
    files = [
        books.value(
            """SELECT import_id FROM import_ledger('acme', %s, format => '{"overlap": "merge"}')""", text.encode()
        )
        for text in (header + rows, header + rows + f"typo,,4,USD,{MONDAY},{SECRET}\nb,,0,USD,{MONDAY},kept\n")
    ]
    books.rows(
        "SELECT match_entries('acme', '{a}', array_agg(entry_id), %s) FROM ledger_entries WHERE amount = 4", SECRET
    )
    books.run()
    books.at(MONDAY, 48)
    if closed:
        books.rows("SELECT FROM close_period('acme', %s)", MONDAY)
    facts = "SELECT idempotency_key, amount, status, partner_reference FROM outbox ORDER BY 1"
    before = books.rows(facts), books.rows("SELECT * FROM reconcile_totals()")
    assert len(tables_that_hold(books, SECRET)) == 8

    assert books.value("SELECT erase_payments('{a, a}', 'request 17')") == 1
    assert tables_that_hold(books, SECRET) == set()
    assert (books.rows(facts), books.rows("SELECT * FROM reconcile_totals()")) == before
    assert tables_that_hold(books, "somebody else") and tables_that_hold(books, ",kept,")
    assert books.rows(request, "a", SECRET) == [("accepted", True)]
    with pytest.raises(psycopg.DatabaseError) as refusal:
        books.rows(request, "a", "another name")
    assert refusal.value.sqlstate == "RC001"

    books.rows("SELECT erase_payments('{a}', 'again'), void_import(%s)", files[0])
    assert books.rows(request, "a", SECRET) == [("accepted", True)] and not tables_that_hold(books, SECRET)
    assert [detail for event, detail, _ in story(books, "a") if event == "erase"] == ["request 17", "again"]


@pytest.mark.parametrize(
    ("arguments", "sqlstate"),
    [
        ("'{paid, unsure}', 'x'", "RC002"),
        ("'{paid, nothing}', 'x'", "P0002"),
        ("'{paid, NULL}', 'x'", "22004"),
        ("NULL, 'x'", "22004"),
        ("'{paid}', ' '", "22023"),
    ],
)
def test_erasing_is_refused_whole(books, arguments, sqlstate):
    books.pay("paid", 1)
    books.pay("unsure", 1, outcome="unknown")
    with pytest.raises(psycopg.DatabaseError) as refusal:
        books.rows(f"SELECT erase_payments({arguments})")
    assert refusal.value.sqlstate == sqlstate
    assert books.value("SELECT erase_payments('{}', 'nothing to do')") == 0 and not books.rows("SELECT FROM actions")
