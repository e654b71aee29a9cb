"""The HTML report and the CSV export."""

import csv
import datetime as dt
import io
from html.parser import HTMLParser

import psycopg
import pytest

from reconcile.books import MONDAY

HOSTILE = "<script>alert('x')</script> \"&amp; 결제"


class Page(HTMLParser):
    """What a browser would see."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.tables, self.texts, self.cell = [], set(), [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
        self.cell = tag in ("td", "th")

    def handle_endtag(self, tag):
        self.cell = False

    def handle_data(self, text):
        self.texts.append(text)
        if self.cell:
            self.tables[-1][-1][-1] += text


def report(books, run_id=None):
    return Page(books.value("SELECT reconciliation_report(%s)", run_id))


def test_a_quiet_day(books):
    with pytest.raises(psycopg.errors.NoDataFound):
        report(books)
    books.pay("a", "1234567.80")
    books.book("a", "1234567.80", MONDAY)
    books.run()

    page = report(books)
    assert page.texts.count("The books agree") == 2 and "Nothing waits for a person." in page.texts
    assert page.tables[0][1][:6] == ["acme", "USD", "1", "1,234,567.80", "1", "1,234,567.80"]
    assert not any("Drift" in text for text in page.texts)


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
    assert "2 differences are open, and 1 payment needs a person" in page.texts
    assert "Since the last run: 1 new, 1 carried, 1 closed." in page.texts
    assert "Drift began on 1 Apr" in page.texts and page.tags.count("g") == 30
    assert [row[0] for row in page.tables[1][1:]] == ["New", "Carried", "Closed"]
    leftovers = [(row[1], row[-3], row[-1]) for row in page.tables[-1]]
    assert leftovers == [
        ("Item", "Age", "Owner"),
        ("bad", "0 h", "mina"),
        ("p32", "2 days", "joon"),
        ("p34", "new", "mina"),
    ]

    earlier = report(books, 31)
    assert "Since the last run: 1 new, 0 carried, 0 closed." in earlier.texts
    assert [row[1] for row in earlier.tables[-1][1:]] == ["p30"]


def test_users_text_stays_text(books):
    books.rows("SELECT set_partner(%s, %s)", HOSTILE, HOSTILE)
    books.book(HOSTILE, 1, MONDAY, partner=HOSTILE)
    books.run()

    html = books.value("SELECT reconciliation_report()")
    page = Page(html)
    assert html.isascii() and "url(" not in html
    assert not {"script", "img", "link", "iframe", "a"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert [page.tables[-1][1][column] for column in (0, 1, -1)] == [HOSTILE] * 3


def test_a_hundred_thousand_leftovers(books):
    rows = "SELECT 'acme', 'x' || i, NULL, 'payment', i, 'USD', '2026-03-02' FROM generate_series(1, 100000) i"
    books.db.execute(f"INSERT INTO ledger_entries {rows}")
    assert books.run() == {"acme": (100_000, 0, 0, False)}

    html = books.value("SELECT reconciliation_report()")
    page = Page(html)
    assert len(html) < 100_000 and "100,000 differences are open" in page.texts
    assert page.tables[-2][1] == ["acme", "missing in outbox", "100,000", "USD", "5,000,050,000", "0", "mina"]
    assert len(page.tables[-1]) == 201 and page.tables[-1][1][1] == "x100000"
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
        assert rows[0][-1] == "owner" and {row[6] for row in rows[1:]} == {"-5"}
        assert sorted(row[1].replace("'", "") for row in rows[1:]) == sorted(ids)


def test_the_report_and_the_csv_see_a_run_of_the_same_statement(books):
    books.book("stranger", 1, MONDAY)
    [(page, leftovers)] = books.rows(
        "SELECT reconciliation_report(run_id), leftovers_csv(partner) FROM run_reconciliation()"
    )
    assert "1 difference is open" in page
    assert "stranger" in leftovers
