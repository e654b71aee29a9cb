"""An XLSX workbook gives the rows that its sheet would give as CSV."""

import csv
import io
import random
from decimal import Decimal

import psycopg
import pytest
from test_presets import SAMPLES
from workbooks import Number, Raw, workbook, workbook_parts, zipped

HEADER = ["item_id", "amount", "currency", "booked_on"]
MARCH_14 = Number(46095, 14)
CLEAN = [HEADER, ["a", Number("130.72999999999999", 4), "USD", MARCH_14], ["b", -5, "USD", "2026-03-15"]]
ROWS = ["a - payment 130.73 USD 2026-03-14", "b - refund -5 USD 2026-03-15"]


def sheet_of(item_id="x", amount=1, booked_on=MARCH_14, **options):
    return workbook([HEADER, [item_id, amount, "USD", booked_on]], **options)


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("addresses", [False, True])
def test_strings_and_addresses(ledger, inline, addresses):
    rows = [["Statement"], [], *([None, *row] for row in CLEAN)]
    content = workbook(rows, inline=inline, addresses=addresses)
    assert ledger.read(content) == ROWS
    assert ledger.read(content, "line") == ["4", "5"]


@pytest.mark.parametrize("preset", SAMPLES)
def test_presets_read_sheets_too(ledger, preset):
    columns = "item_id, partner_reference, kind, amount, currency, booked_on, fee, net, payout_id"
    content = workbook(list(csv.reader(io.StringIO(SAMPLES[preset]))))
    assert ledger.read(content, columns, preset=preset) == ledger.read(SAMPLES[preset], columns, preset=preset)


@pytest.mark.parametrize(
    ("stored", "amount"),
    [
        ("0.30000000000000004", "0.3"),
        ("-1.0049999999999999", "-1.005"),
        ("1.234", "1.234"),
        ("7.0000000000000007E-2", "0.07"),
        ("1.5E3", "1500"),
        ("80.0", "80"),
        ("99999999999999.984", "99999999999999.98"),
    ],
)
def test_numbers(ledger, stored, amount):
    assert ledger.read(sheet_of(amount=Number(stored)), "amount", decimal_mark=",") == [amount]


def test_every_amount_of_15_digits_is_exact(ledger):
    rng = random.Random(1)
    amounts = [Decimal(rng.randrange(10 ** rng.randrange(1, 16))).scaleb(-rng.randrange(5)) for _ in range(3000)]
    content = workbook([HEADER, *(["x", Number(f"{float(amount):.17g}"), "USD", MARCH_14] for amount in amounts)])
    assert [Decimal(amount) for amount in ledger.read(content, "amount")] == amounts


def test_only_text_cells_have_a_decimal_mark(ledger):
    rows = [HEADER, *(["x", amount, "EUR", MARCH_14] for amount in ["1.000", Number("2.5"), "3,50"])]
    assert ledger.read(workbook(rows), "amount") == ["1000", "2.5", "3.50"]


@pytest.mark.parametrize("code", ['#,##0.00\\ "days"', "[Red]0.00;[Blue]\\-0.00", "[$USD]\\ 0.00", "General", "0 USD"])
def test_a_number_format_with_letters_is_no_date(ledger, code):
    assert ledger.read(sheet_of(amount=Number(46095, code)), "amount") == ["46095"]


@pytest.mark.parametrize(
    "cell",
    [
        Number(46095.75, 22),
        Number(46095, 31),
        Number(46095, "dd\\.mm\\.yyyy"),
        Number("46094.999999999993", "[$-409]d\\-mmm\\-yy;@"),
        Number(46095.5, "yyyy-mm-dd h:mm:ss.000 AM/PM"),
        Number(20260314),
        Raw('t="d"', "<v>2026-03-14T10:00:00</v>"),
    ],
)
def test_dates(ledger, cell):
    assert ledger.read(sheet_of(booked_on=cell), "booked_on", date_format="MM/DD/YYYY") == ["2026-03-14"]


@pytest.mark.parametrize("style", [14, 0])
@pytest.mark.parametrize(("from_1904", "serial"), [(False, 46095), (True, 44633)])
def test_both_date_systems(ledger, from_1904, serial, style):
    content = sheet_of(booked_on=Number(serial, style), from_1904=from_1904)
    assert ledger.read(content, "booked_on", date_format="serial") == ["2026-03-14"]


def test_a_time_in_its_own_cell(ledger):
    content = workbook([[*HEADER, "time"], ["x", 1, "USD", MARCH_14, Number(20 / 24, 21)]])
    description = {"booked_on": {"join": ["booked_on", "time"]}, "timezone": "America/Los_Angeles"}
    assert ledger.read(content, "booked_on", **description) == ["2026-03-15"]


@pytest.mark.parametrize(
    ("cell", "item_id"),
    [
        (Number("5.490990666E9"), "5490990666"),
        (Number(123, "000000"), "000123"),
        (Raw('t="str"', '<f>"a"&amp;1</f><v>a1</v>'), "a1"),
        (Raw('t="inlineStr"', "<is><r><t>pay </t></r><r><t>1</t></r><rPh><t>reading</t></rPh></is>"), "pay 1"),
        ("a_x005F_x0041__x00E9_ & b_x000D_", "a_x0041_é & b"),
    ],
)
def test_ids(ledger, cell, item_id):
    assert ledger.read(sheet_of(item_id=cell), "item_id") == [item_id]


def test_the_sheet_that_fits_is_read(ledger):
    sheets = {"Cover": [["Report"]], "Empty": [], "Old": CLEAN[:2], "March": CLEAN}
    assert ledger.read(workbook(sheets, hidden=["Old"])) == ROWS
    assert '"Old" and "March" both fit' in ledger.refusal(workbook(sheets))
    assert ledger.read(workbook(sheets), sheet="march") == ROWS
    assert ledger.read(workbook(sheets), "item_id", sheet=[3, "March", "Old"]) == ["a", "a", "b"]
    assert 'Its sheets are "Cover", "Empty"' in ledger.refusal(workbook(sheets), sheet="April")


def test_paths_with_backslashes(ledger):
    assert ledger.read(zipped({name.replace("/", "\\"): xml for name, xml in workbook_parts(CLEAN).items()})) == ROWS


def with_part(name, change):
    parts = workbook_parts(CLEAN)
    return zipped(parts | {name: change(parts[name])})


SHEET = "xl/worksheets/s0.xml"
REFUSED = {
    "text for an amount": (sheet_of(amount="n/a"), 'cell B2, column "amount": "n/a" is not an amount'),
    "date for an amount": (sheet_of(amount=MARCH_14), 'cell B2, column "amount": "2026-03-14"'),
    "long amount": (sheet_of(amount=Number("1.2345678901234568E+17")), "more digits than a workbook keeps"),
    "long id": (sheet_of(item_id=Number(8829098024817850)), 'cell A2, column "item_id": "8829098024817850" is an id'),
    "error": (sheet_of(item_id=Raw('t="e"', "<v>#N/A</v>")), '"#N/A" is a formula\'s error'),
    "no result": (sheet_of(amount=Raw("", "<f>1+1</f><v/>")), "a formula with no stored result"),
    "bare day number": (sheet_of(booked_on=46095), '"date_format": "serial"'),
    "no such string": (sheet_of(item_id=Raw('t="s"', "<v>99</v>")), "cell A2: the workbook is damaged"),
    "row twice": (with_part(SHEET, lambda xml: xml.replace('<row r="3"', '<row r="2"')), "out of order"),
    "cell twice": (with_part(SHEET, lambda xml: xml.replace('"B3"', '"A3"')), "out of order"),
    "no such part": (with_part("xl/workbook.xml", lambda xml: xml.replace('"r0"', '"r9"')), "does not hold"),
    "cut sheet": (with_part(SHEET, lambda xml: xml[: xml.index('<row r="3"')]), "cut off"),
    "cut archive": (workbook(CLEAN)[:-30], "damaged or cut off"),
    "entities": (with_part("xl/texts.xml", lambda xml: '<!DOCTYPE a [<!ENTITY b "c">]>' + xml), "DOCTYPE"),
    "wide row": (workbook([[None] * 2000 + ["x"]]), "cell BXY1: a row may have at most 2000 columns"),
    "other header": (workbook([["Report"], ["item_id", "sum", "currency", "booked_on"]]), 'lacks "amount"'),
    "empty": (workbook([]), "the workbook is empty"),
    "ods": (zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
    "docx": (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "no sheets"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(ledger, case):
    content, cause = REFUSED[case]
    assert cause in ledger.refusal(content)


def test_an_error_names_the_sheet(ledger):
    with pytest.raises(psycopg.DataError) as caught:
        ledger.load(sheet_of(amount="n/a"))
    assert 'sheet "Sheet1"' in caught.value.diag.context


@pytest.mark.once
def test_a_workbook_beyond_what_is_kept_in_memory(ledger):
    rows = [[f"id{n}", n, "USD", MARCH_14, f"{n:<4000}."] for n in range(2500)]
    content = workbook([[*HEADER, "description"], *rows, *rows[::-7]])
    assert ledger.read(content, "item_id, description") == [f"{row[0]} {row[4]}" for row in rows + rows[::-7]]


@pytest.mark.once
def test_one_long_string_in_many_cells_is_refused_early(ledger):
    assert "too large when it is unpacked" in ledger.refusal(workbook([["x" * 200_000] * 5] * 150))


@pytest.mark.once
def test_a_damaged_workbook_is_read_or_refused(ledger):
    rng = random.Random(1)
    parts = workbook_parts(CLEAN)
    refused = 0
    for _ in range(100):
        name = rng.choice(list(parts))
        at, source = rng.randrange(len(parts[name])), rng.randrange(len(parts[name]))
        damaged = parts[name][:at] + parts[name][source:][: rng.randrange(3)] + parts[name][at + rng.randrange(3) :]
        try:
            ledger.read(zipped(parts | {name: damaged}))
        except psycopg.DataError:
            refused += 1
    assert 0 < refused < 100
