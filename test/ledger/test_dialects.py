"""Random ledgers, written in random dialects, read back as they were."""

import csv
import io
import random
from datetime import date, timedelta
from decimal import Decimal

import psycopg
import pytest
from test_camt import balance, detail, entry, statement
from test_presets import SAMPLES

ID_CHARACTERS = "abcXYZ019-_/.,;|'\" é주\n"
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%Y%m%d", "%d %b %Y", "%Y-%m-%dT12:00:00+02:00"]
NEGATIVE_FORMS = ["-{}", "({})", "{}-", "\u2212{}"]


def random_text(rng):
    return f"p{''.join(rng.choices(ID_CHARACTERS, k=rng.randrange(12)))}q"


def random_rows(rng):
    """The last row shows the decimal mark and the date order, which the others may leave open."""
    rows = []
    for _ in range(rng.choice([0, 3, 1500])):
        amount = Decimal(rng.randrange(-(10 ** rng.randrange(1, 22)), 10**7)).scaleb(-rng.choice([0, 2, 3]))
        rows.append((random_text(rng), amount, date(2026, 1, 1) + timedelta(rng.randrange(365))))
    return [*rows, ("last", Decimal("0.25"), date(2026, 12, 31))]


def written(rows, rng):
    mark, group = rng.choice([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u202f")])
    date_form, negative_form = rng.choice(DATE_FORMS), rng.choice(NEGATIVE_FORMS)
    columns = rng.sample(["item_id", "amount", "currency", "booked_on", "note"], 5)
    dialect = {"delimiter": rng.choice(",;\t"), "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    line_end = rng.choice(["\n", "\r\n", "\r"])
    text = io.StringIO()
    writer = csv.writer(text, **dialect)

    writer.writerows([["Statement", random_text(rng)]] * rng.randrange(3))
    writer.writerow(rng.choice([str.upper, str.title, str])(name.replace("_", rng.choice("_ "))) for name in columns)
    for item, amount, day in rows:
        number = f"{abs(amount):,f}".translate({ord(","): group, ord("."): mark})
        cells = {
            "item_id": item,
            "amount": negative_form.format(number) if amount < 0 else number,
            "currency": "eur",
            "booked_on": day.strftime(date_form),
            "note": random_text(rng).replace("\n", " "),
        }
        writer.writerows([[cells[name] for name in columns]] + [[]] * (rng.random() < 0.1))
    return text.getvalue().replace("\r\n", line_end)


@pytest.mark.parametrize("seed", range(60))
def test_round_trip(ledger, seed):
    rng = random.Random(seed)
    rows = random_rows(rng)
    codec, encoding = rng.choice([("utf-8", None), ("utf-8-sig", None), ("utf-16", "UTF-16"), ("gb18030", "GB18030")])
    found = ledger.read(written(rows, rng).encode(codec), "item_id, amount, booked_on", encoding=encoding)
    assert found == [f"{item} {amount:f} {day}" for item, amount, day in rows]


@pytest.mark.parametrize(
    ("content", "description"),
    [
        (written(random_rows(random.Random(0)), random.Random(0))[:600], {}),
        *((content, {"preset": preset}) for preset, content in SAMPLES.items()),
        (statement(entry("3", detail("a", "1"), detail("b", "2")), head=balance("OPBD", "0")), {"preset": "camt053"}),
    ],
    ids=["csv", *SAMPLES, "camt053"],
)
def test_a_damaged_file_is_read_or_refused(ledger, content, description):
    rng = random.Random(1)
    refused = 0
    for _ in range(150):
        damaged = bytearray(content.encode())
        for _ in range(rng.randrange(1, 4)):
            at, source = rng.randrange(len(damaged)), rng.randrange(len(damaged))
            damaged[at : at + rng.randrange(4)] = rng.choice([rng.randbytes(1), damaged[source:][: rng.randrange(40)]])
        try:
            ledger.read(bytes(damaged), **description)
        except (psycopg.DataError, psycopg.errors.AmbiguousColumn):
            refused += 1
    assert refused > 0 and ledger.rows() == []
