"""The HTML report and the CSV export."""

import csv
import datetime as dt
import io
import random
import re
from html.parser import HTMLParser
from pathlib import Path

import psycopg
import pytest

from reconcile.books import MONDAY, Books

HOSTILE = "<script>alert('x')</script> \"&amp; {{owner}} 결제"
WAITING = "Waiting for a person"
AGES = "How long they have waited"
FEES = "Fees, and other money outside the comparison"


class Page(HTMLParser):
    """What a browser would see. Each table is a list of dicts, under its section's heading."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts, self.tables = [], set(), [], {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag in ("h1", "h2", "td", "th"):
            self.start = len(self.texts)
        elif tag == "tr":
            self.cells = []

    def handle_endtag(self, tag):
        if tag in ("h1", "h2", "td", "th"):
            text = "".join(self.texts[self.start :])
        if tag == "h1":
            self.verdict, self.signed_off = text.split("\n")
        elif tag == "h2":
            self.section, self.headings = self.tables.setdefault(text, []), None
        elif tag in ("td", "th"):
            self.cells.append(text)
        elif tag == "tr" and self.headings:
            self.section.append(dict(zip(self.headings, self.cells, strict=True)))
        elif tag == "tr":
            self.headings = self.cells

    def handle_data(self, text):
        self.texts.append(text)

    def columns(self, section, *headings):
        return [tuple(row[heading] for heading in headings) for row in self.tables[section]]

    def says(self, words):
        return words in "".join(self.texts)


def report(books, run_id=None):
    return Page(books.value("SELECT reconciliation_report(%s)", run_id))


def leftovers(books, *columns):
    rows = csv.DictReader(io.StringIO(books.value("SELECT leftovers_csv()"), newline=""))
    return [tuple(row[column] for column in columns) for row in rows]


def test_a_quiet_day(books):
    with pytest.raises(psycopg.errors.NoDataFound):
        report(books)
    books.run()
    assert report(books).says("Neither side has any payments yet.")
    with pytest.raises(psycopg.errors.NoDataFound):
        report(books, 99)
    books.pay("a", "1234567.80")
    books.book("a", "1234567.8", MONDAY)
    books.run()

    page = report(books)
    assert (page.verdict, page.signed_off) == ("The books agree", "Nothing is signed off")
    assert page.says("Nothing waits for a person.") and not page.says("Drift")
    assert page.columns("Both sides", "Our sum", "Ledger sum", "Other gap") == [
        ("1,234,567.80", "1,234,567.80", "0.00")
    ]


def test_it_shows_what_changed_and_when_the_drift_began(books):
    for n in range(35):
        books.at(day := MONDAY + dt.timedelta(days=n))
        books.pay(f"p{n}", 10)
        books.book(f"p{n}", 11 if n in (30, 32, 34) else 10, day)
        if n == 34:
            books.db.execute("UPDATE ledger_entries SET amount = 10 WHERE item_id = 'p30'")
            books.rows("SELECT assign('acme', 'p32', 'joon')")
            books.pay("bad", 500, outcome="fix")
        books.run()

    page = report(books)
    assert page.verdict == "2 differences are open, and 1 payment needs a person"
    assert page.says("Since the last run: 1 new, 1 carried, 1 closed.")
    assert page.says("Drift began on 1 Apr") and page.tags.count("g") == 30
    assert page.columns("Since the last run", "Change") == [("New",), ("Carried",), ("Closed",)]
    assert page.columns(WAITING, "Item", "Ours", "Ledger", "Age", "Owner") == [
        ("bad", "500", "", "new", "mina"),
        ("p32", "10", "11", "2 days", "joon"),
        ("p34", "10", "11", "new", "mina"),
    ]

    earlier = report(books, 31)
    assert earlier.says("Since the last run: 1 new, 0 carried, 0 closed.") and earlier.says("A later run has replaced")
    assert earlier.columns(WAITING, "Item") == [("p30",)]


def test_the_headline_says_how_much_is_signed_off(books):
    for key, currency, booked in (("a", "USD", "10.01"), ("b", "USD", "8.00"), ("c", "EUR", "15")):
        books.pay(key, 10, currency)
        books.book(key, booked, MONDAY, currency)
    books.run()
    books.rows("SELECT sign_off(partner, item_id, 'as agreed') FROM work_items")
    headline = ("The books agree", "3 differences are signed off, EUR 5, USD 2.01")

    for _ in range(3):
        page = report(books)
        assert (page.verdict, page.signed_off) == headline
        assert page.columns("Signed off", "Item", "Gap", "Why")[1] == ("b", "\u22122.00", "as agreed")
        books.run()
    assert leftovers(books, "item_id", "note", "signed_off_by", "next_step")[0] == ("a", "as agreed", "postgres", "")

    books.db.execute("UPDATE ledger_entries SET amount = 10 WHERE item_id = 'c'")
    books.run()
    books.rows("SELECT reopen(discrepancy_id, 'not so') FROM discrepancies WHERE item_id = 'b'")
    page = report(books)
    assert (page.verdict, page.signed_off) == ("1 difference is open", "1 difference is signed off, USD 0.01")
    assert report(books, 1).signed_off == "Nothing is signed off"
    assert report(books, 2).signed_off == "2 differences are signed off, EUR 5, USD 0.01"


@pytest.mark.once
@pytest.mark.parametrize("seed", range(2))
def test_the_run_the_report_and_the_csv_agree_whatever_people_do(books, seed):
    chance = random.Random(seed)
    for key in "ab":
        books.pay(key, 10)
    books.book(None, -1, MONDAY, kind="fee")
    books.run()
    steps = [
        "INSERT INTO ledger_entries VALUES ('acme', '{key}', NULL, 'payment', {amount}, 'USD', '2026-03-02')",
        "DELETE FROM ledger_entries WHERE item_id = '{key}'",
        "SELECT sign_off(partner, NULL, 'fine', discrepancy_id) FROM work_items WHERE item_id <= '{key}'",
        "SELECT reopen(discrepancy_id, 'no') FROM discrepancies WHERE standing AND closed_at IS NOT NULL LIMIT 1",
    ]
    for _ in range(30):
        books.db.execute(chance.choice(steps).format(key=chance.choice("abc"), amount=chance.choice([4, 6, 10])))
        ok = books.run()["acme"][-1] if chance.random() < 0.7 else None

        standing = books.rows("SELECT discrepancy_id::text, closed_at IS NULL FROM discrepancies WHERE standing")
        still_open = sorted((number,) for number, is_open in standing if is_open)
        page = report(books)
        assert ok in (None, not still_open) and (page.verdict == "The books agree") == (not still_open)
        assert sorted(page.columns(WAITING, "No.")) == still_open
        assert len(page.tables.get("Signed off", [])) == len(standing) - len(still_open)
        listed = leftovers(books, "discrepancy_id", "signed_off_at")
        assert {(number, not at) for number, at in listed} == set(standing)


def test_the_books_do_not_agree_beside_a_contradiction(books):
    books.pay("a", 10)
    books.book("a", 10, MONDAY)
    books.rows("SELECT record_result(batch_id, 'a', 'declined') FROM outbox")

    assert books.run() == {"acme": (0, 0, 0, False)}
    page = report(books)
    assert page.verdict == "1 contradiction is open" and not page.says("books agree")

    assert books.value("SELECT sign_off('acme', 'a', 'it was paid')") is None
    assert books.run() == {"acme": (0, 0, 0, True)}
    assert (report(books, 1).verdict, report(books).verdict) == ("1 contradiction is open", "The books agree")


def test_a_run_of_one_partner_speaks_only_for_it(books):
    books.partner("other")
    books.book("stranger", 1, MONDAY, partner="other")
    books.run()
    books.run("acme")

    page = report(books)
    assert page.verdict == "The books agree at acme" and page.says("1 other partner is not in this run.")


def test_fees_and_payouts(books):
    books.partner("bank")
    books.partner(pays_into="bank")
    for key in "abc":
        books.pay(key, 100)
    books.db.execute("""
        INSERT INTO ledger_entries
               (partner, item_id, kind, amount, currency, booked_on, fee, net, payout_id, description)
        VALUES ('acme', 'a', 'payment', 100, 'USD', '2026-03-02', 2.5, 97.5, 'po_1', NULL),
               ('acme', 'b', 'payment', 100, 'USD', '2026-03-02', 3, 97, 'po_2', NULL),
               ('acme', 'c', 'payment', 90, 'USD', '2026-03-02', 1.25, 88.75, NULL, NULL),
               ('acme', NULL, 'payout', -97.5, 'USD', '2026-03-03', NULL, -97.5, 'po_1', NULL),
               ('acme', NULL, 'payout', -97, 'USD', '2026-03-03', NULL, -97, 'po_2', NULL),
               ('bank', NULL, 'payment', 97.5, 'USD', '2026-03-04', NULL, NULL, NULL, 'ACME po_1'),
               ('bank', NULL, 'fee', -1, 'USD', '2026-03-12', NULL, NULL, NULL, NULL)""")
    books.at(MONDAY + dt.timedelta(days=11))
    books.run()
    books.at(MONDAY + dt.timedelta(days=20))

    page = report(books)
    assert page.columns("Payouts", "Payout", "Fees", "Paid out", "Status", "Arrived on") == [
        ("po_2", "3.00", "97.00", "missing", ""),
        ("po_1", "2.50", "97.50", "arrived", "4 Mar 2026"),
    ]
    assert page.columns(FEES, "Partner", "Fees", "Paid out to our bank")[0] == ("acme", "6.75", "194.50")
    assert page.columns(AGES, "What", "8 to 30 days") == [("amount mismatch", "1"), ("payout missing", "1")]
    assert leftovers(books, "kind", "outbox_amount", "ledger_amount", "fee", "age_days", "payout_id") == [
        ("amount_mismatch", "100", "90", "1.25", "9", ""),
        ("payout_missing", "97", "0", "3", "9", "po_2"),
    ]
    assert books.value("SELECT leftovers_csv('acme')") == books.value("SELECT leftovers_csv()")
    books.run("acme")
    assert report(books).tables["Payouts"] == page.tables["Payouts"]


@pytest.mark.once
def test_the_manuals_picture_can_be_made_again(db):
    with db.transaction(force_rollback=True):
        db.execute((Path(__file__).parent / "sample_books.sql").read_text())
        page = report(Books(db))
    assert page.verdict == "4 differences are open, and 1 payment needs a person"
    assert page.signed_off == "2 differences are signed off, USD 15.01"


def test_users_text_stays_text(books):
    books.rows("SELECT set_partner(%s, %s)", HOSTILE, HOSTILE)
    for item_id in (HOSTILE, "signed"):
        books.book(item_id, 1, MONDAY, partner=HOSTILE)
    books.run(HOSTILE)
    books.rows("SELECT sign_off(%s, 'signed', %s)", HOSTILE, HOSTILE)

    html = books.value("SELECT reconciliation_report()")
    page = Page(html)
    assert html.isascii() and "url(" not in html
    assert not {"script", "img", "link", "iframe", "a"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert page.columns(WAITING, "Partner", "Item", "Owner") == [(HOSTILE,) * 3]
    assert page.columns("Signed off", "Why") == [(HOSTILE,)] and page.verdict.endswith(HOSTILE)


@pytest.mark.parametrize(
    ("encoding", "stored", "shown"),
    [
        ("SQL_ASCII", b"caf\xc3\xa9 \xff \xc3", "café \ufffd \ufffd"),
        ("WIN1252", b"caf\xe9 \x81 \x80", "café \ufffd €"),
        ("EUC_KR", "결제".encode("euc_kr"), "결제"),
    ],
)
def test_a_byte_that_unicode_lacks_does_not_stop_the_report(cluster, encoding, stored, shown):
    name = f"report_{encoding.lower()}"
    cluster.create_database(name, f"ENCODING {encoding} TEMPLATE template0")
    with cluster.connect(name, client_encoding="UTF8") as db:
        books = Books(db)
        books.partner()
        books.rows(
            """SELECT FROM request_payment('a', 'acme', 'o', 1, 'USD', claim => true) p,
                           record_result(p.batch_id, 'a', 'fix', convert_from(%s, %s))""",
            stored,
            encoding,
        )
        books.run()
        assert report(books).columns(WAITING, "What") == [(f"needs fix {shown}",)]


def peak_memory(books):
    status = Path(f"/proc/{books.db.info.backend_pid}/status").read_text()
    peak, shared = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) for name in ("VmHWM", "RssShmem"))
    return 1024 * (peak - shared)


@pytest.mark.once
def test_a_hundred_thousand_leftovers(cluster, database, books):
    rows = "SELECT 'acme', 'x' || i, NULL, 'payment', i, 'USD', '2026-03-02' FROM generate_series(1, 100000) i"
    books.db.execute(f"INSERT INTO ledger_entries {rows}")
    assert books.run() == {"acme": (100_000, 0, 0, False)}

    html = books.value("SELECT reconciliation_report()")
    page = Page(html)
    assert len(html) < 150_000 and page.verdict == "100,000 differences are open" and page.says("99,800 more are")
    assert page.columns(AGES, "Items", "At stake") == [("100,000", "5,000,050,000")]
    assert len(page.tables[WAITING]) == 200 and page.tables[WAITING][0]["Item"] == "x100000"

    with cluster.connect(database) as db:
        fresh = Books(db)
        fresh.db.execute("SET work_mem = '1MB'; SELECT FROM work_items LIMIT 1")
        before = peak_memory(fresh)
        size = fresh.value("SELECT octet_length(leftovers_csv())")
        assert peak_memory(fresh) - before < 1.5 * size
    assert books.value("SELECT leftovers_csv()").count("\n") == 100_000


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_of_the_csv_is_a_formula(books, delimiter):
    ids = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", 'x";=1;"', "x\t@y", "x\n=1", 'a,"b"', "결제-1"]
    for item_id in ids:
        books.book(item_id, -5, MONDAY)
    books.rows("SELECT set_partner('acme', '=owner')")
    books.run()

    text = books.value("SELECT leftovers_csv('acme')")
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    assert not [cell for row in rows for cell in row if cell.strip()[:1] in tuple("=+-@") and cell != "-5"]
    if delimiter == ",":
        assert rows[0][12] == "owner" and {row[6] for row in rows[1:]} == {"-5"}
        assert sorted(row[1].replace("'", "") for row in rows[1:]) == sorted(ids)


def test_the_report_and_the_csv_see_a_run_of_the_same_statement(books):
    books.book("stranger", 1, MONDAY)
    [(page, text)] = books.rows(
        "SELECT reconciliation_report(run_id), leftovers_csv(partner) FROM run_reconciliation()"
    )
    assert "1 difference is open" in page
    assert "stranger" in text
