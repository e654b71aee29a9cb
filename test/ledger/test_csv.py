"""CSV as people save it gives the clean file's rows, or an error that names the cause."""

from datetime import UTC, datetime

import pytest

HEADER = "item_id,amount,currency,booked_on\n"
CLEAN = HEADER + "a,1234.50,USD,2026-03-01\nb,-5.00,USD,2026-03-14\n"
ROWS = ["a - payment 1234.50 USD 2026-03-01", "b - refund -5.00 USD 2026-03-14"]


def amounts(*cells):
    return HEADER + "".join(f'x,"{cell}",USD,2026-03-01\n' for cell in cells)


def dates(*cells):
    return HEADER + "".join(f'x,1,USD,"{cell}"\n' for cell in cells)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "BOM": "\ufeff" + CLEAN,
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "no last line end": CLEAN.rstrip(),
    "titles": 'Report; of "today\n\n,,,\nBalance,12.00,USD,\n' + CLEAN,
    "empty rows": CLEAN.replace("\nb", "\n\n  \n,,,\nb") + ",,\n\n",
    "short rows": CLEAN.replace("booked_on", "booked_on,note,,"),
    "long rows": CLEAN.replace("03-01", "03-01,extra"),
    "header in words": CLEAN.replace(HEADER, "Item ID , AMOUNT,Currency,Booked\u00a0On\n"),
    "padding": CLEAN.replace(",", " , ").replace("1234.50", '"1234.50"'),
    "lower-case currency": CLEAN.replace("USD", "usd"),
    "tab after quotes": CLEAN.replace("\na,", '\n"a"\t,'),
    "text markers": CLEAN.replace(",USD,", ",'USD,'").replace(",-5", ",`-5"),
    "text formula": CLEAN.replace("\na,", '\n="a",'),
    "joined files": CLEAN.replace("\nb", "\n\ufeff" + HEADER + "b"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_as_people_save_it(ledger, content):
    assert ledger.read(content) == ROWS


@pytest.mark.parametrize(
    "note",
    ['"two\r\nlines"', '"say ""hi"", Bo"', '5" disk', '"never closed', '"Big" Joe', '"a "b" c"', "\\."],
)
@pytest.mark.parametrize("next_note", ["plain", '"quoted"'])
def test_quotes_stay_in_their_cell(ledger, note, next_note):
    content = f"note,{HEADER}{note},a,1234.50,USD,2026-03-01\n{next_note},b,-5.00,USD,2026-03-14\n"
    assert ledger.read(content) == ROWS


def test_rows_keep_their_lines(ledger):
    content = f'Title\n\nnote,{HEADER}"x\ny\r\nz",a,1,USD,2026-03-01\n\n,b,1,USD,2026-03-01\r,c,1,USD,2026-03-01'
    assert ledger.read(content, "item_id, line") == ["a 4", "b 8", "c 9"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(5.00)", "5.00-", "\u22125", "+5", "5 DR", "5 CR", "-0.00"], "-5.00 -5.00 -5 5 -5 5 0.00"),
        (
            ["$1,234.5", "-$5", "$(5)", "USD 7", "1'000", "12,34,567", ".5", "01.00"],
            "1234.5 -5 -5 7 1000 1234567 0.5 1.00",
        ),
        (["5,-", "-7,--", "1,50-"], "5 -7 -1.50"),
        (["$.5", "USD.5", "5 US$", "5\u202f$", "5 USD DR"], "0.5 0.5 5 5 -5"),
        (["1.23450E+03", "-5,00e0", "7E-2", "1.000", "2,5"], "1234.50 -5.00 0.07 1000 2.5"),
        (["-1.000", "12,50"], "-1000 12.50"),
        (["1,000", "2", "1\u00a0234,5"], "1.000 2 1234.5"),
        (["1,000", "1,000,000"], "1000 1000000"),
        (["10.005", "0.001"], "10.005 0.001"),
        (["123456789012345678901234567890.10", "999999999999999"], "123456789012345678901234567890.10 999999999999999"),
    ],
)
def test_amounts(ledger, cells, expected):
    assert ledger.read(amounts(*cells), "amount") == expected.split()


@pytest.mark.parametrize(
    "cell",
    [
        "NaN",
        "Infinity",
        "1e5",
        "1.23E+1",
        "1.2E+11",
        "--5",
        "(5",
        "-(5)",
        "1,23,4.0",
        "5.0.0",
        "9,00",
        "1 2",
        "9" * 101,
        "€5",
        "£5",
        "5k",
    ],
)
def test_bad_amounts(ledger, cell):
    assert f'line 3, column "amount": "{cell[:60]}' in ledger.refusal(amounts("1.50", cell))


@pytest.mark.parametrize(
    ("cell", "currency"),
    [
        ("1 250,50 zł", "PLN"),
        ("1.250,50 kr.", "DKK"),
        ("1 250,50 Kč", "CZK"),
        ("R$ 1.250,50", "BRL"),
        ("1 250,50 ₽", "RUB"),
        ("1.250,50 TL", "TRY"),
        ("1250,50 Euro", "EUR"),
        ("￥1,250.50", "CNY"),
        ("1,250.50元", "CNY"),
        ("1,250.50円", "JPY"),
        ("S/.1,250.50", "PEN"),
        ("$1,250.50", "USDC"),
    ],
)
def test_currency_signs(ledger, cell, currency):
    assert ledger.read(amounts(cell).replace("USD", currency), "amount, currency") == [f"1250.50 {currency}"]
    assert "not in the row's currency, GBP" in ledger.refusal(amounts(cell).replace("USD", "GBP"))


def test_currency_names(ledger):
    names = {"人民币": "CNY", "€": "EUR", "Euro": "EUR", "US Dollar": "USD", "zł": "PLN", "usdc": "USDC"}
    content = HEADER + "".join(f"x,1,{name},2026-03-01\n" for name in names)
    assert ledger.read(content, "currency") == list(names.values())
    for name in ["kr", "840", "US", "USDC_SOL"]:
        assert f'"{name}" is not a currency code' in ledger.refusal(f"{HEADER}x,1,{name},2026-03-01\n")


def test_a_month_that_languages_disagree_on_is_not_guessed(ledger):
    assert '"replace"' in ledger.refusal(dates("14 listopada 2026"))
    polish = {"column": "booked_on", "replace": [["listopada", "Nov"]]}
    assert ledger.read(dates("14 listopada 2026"), "booked_on", booked_on=polish) == ["2026-11-14"]


def test_the_decimal_mark_is_never_guessed(ledger):
    assert 'line 2, column "amount": "9,00"' in ledger.refusal(amounts("9,00"), decimal_mark=".")
    assert '"decimal_mark"' in ledger.refusal(amounts("1.000", "2"))
    assert ledger.read(amounts("1.000"), "amount", decimal_mark=",") == ["1000"]


@pytest.mark.parametrize(
    "cell",
    [
        "2026/3/14",
        "20260314",
        "14.03.2026",
        "3/14/2026",
        "14-Mar-26",
        "March 14th, 2026",
        "Sat, 14 Mar 2026 10:00:00 GMT",
        "14MAR2026",
        "14. März 2026",
        "14 mars 2026. 09:30:00",
        "14 de marzo de 2026",
        "14-MRT-26",
        "14 марта 2026 г.",
        "2026-03-15 08:00 Asia/Seoul",
        "14032026",
        "2026. 3. 14.",
        "2026년 3월 14일",
        "2026年3月14日",
        "3/14/26 11:59 PM",
        "2026-03-14 23:59:59.999 PST",
        "20260314235959",
        "2026-03-14+13:00",
        "2026-03-15T08:59:59+09:00",
        "2026/03/13 16:00:00 -0800",
    ],
)
def test_dates(ledger, cell):
    assert ledger.read(dates(cell), "booked_on") == ["2026-03-14"]


@pytest.mark.parametrize(
    ("date_format", "cell"),
    [
        ("DD.MM.YY", "04.03.26"),
        ("YY.MM.DD", "26.03.04"),
        ("YYMMDD", "260304"),
        ("%m/%d/%Y", "03/04/2026"),
        ("MM/DD/YYYY HH24:MI:SS", "03/04/2026 10:00:00"),
        ("Dy, DD Mon YYYY", "Wed, 04 Mar 2026"),
        ("unix", "1772668799"),
        ("serial", "46085.5"),
    ],
)
def test_date_formats(ledger, date_format, cell):
    assert ledger.read(dates(cell), "booked_on", date_format=date_format) == ["2026-03-04"]


@pytest.mark.parametrize(
    "cell", ["2026-02-29", "today", "infinity", "2026-03", "0026-03-01", "46085", "2026-03-01 25:00", "12/13/2024"]
)
def test_bad_dates(ledger, cell):
    assert f'line 3, column "booked_on": "{cell}"' in ledger.refusal(dates("13/12/2024", cell))


@pytest.mark.parametrize("style", ["ISO, MDY", "German, DMY", "SQL, YMD"])
def test_the_date_order_is_settled_for_the_column(ledger, style):
    ledger.db.execute(f"SET datestyle = '{style}'")
    ledger.load(dates("11/12/2024", "13/12/2024"))
    ledger.db.execute("RESET datestyle")
    assert ledger.rows("booked_on") == ["2024-12-11", "2024-12-13"]


def test_the_date_order_is_never_guessed(ledger):
    ledger.db.execute(f"SET batchrecon.test_clock = {datetime(2026, 3, 20, tzinfo=UTC).timestamp()}")
    assert '"date_format"' in ledger.refusal(dates("03/03/2026", "01/02/2026"))
    assert '"YY.MM.DD"' in ledger.refusal(dates("26.03.01", "26.03.02"))
    assert ledger.read(dates("03/03/2026"), "booked_on") == ["2026-03-03"]
    assert ledger.read(dates("01.03.26", "19.03.26"), "booked_on") == ["2026-03-01", "2026-03-19"]


@pytest.mark.parametrize("session_zone", ["UTC", "America/Los_Angeles"])
def test_moments_are_booked_on_the_partners_day(ledger, session_zone):
    ledger.db.execute(f"SET timezone = '{session_zone}'")
    ledger.set("timezone", "Asia/Seoul")
    around_midnight = ["2026-03-01", "2026-03-02"]
    bare = dates("2026-03-01 14:59", "2026-03-01 15:01")
    assert ledger.read(dates("2026-03-01T14:59:00Z", "2026-03-01T15:01:00Z"), "booked_on") == around_midnight
    assert ledger.read(bare, "booked_on") == ["2026-03-01"] * 2
    assert ledger.read(bare, "booked_on", timezone="Europe/London") == around_midnight
    assert ledger.read(dates("2026-03-01 15:59", "2026-03-01 16:01"), "booked_on", timezone="cet") == around_midnight
    assert ledger.read(bare.replace("booked_on", "Date (UTC)"), "booked_on", booked_on="Date (UTC)") == around_midnight


@pytest.mark.parametrize(
    ("name", "codec"), [("CP949", "cp949"), ("EUC_KR", "euc_kr"), ("UTF-16", "utf-16"), ("utf8", "utf-8-sig")]
)
def test_encodings(ledger, name, codec):
    ids = [f"주문{n}" for n in range(5000)]
    content = "번호,금액,booked_on\n" + "".join(f'{item},"1,000원",2026-03-01\n' for item in ids)
    description = {"item_id": "번호", "amount": "금액", "decimal_mark": ".", "currency": {"value": "KRW"}}
    assert ledger.read(content.encode(codec), "item_id", encoding=name, **description) == ids


@pytest.mark.parametrize(("encoding", "item_id"), [("CP1258", "abca"), ("CP1255", "שלום")])
def test_a_last_letter_that_the_converter_holds_back(ledger, encoding, item_id):
    content = f"amount,currency,booked_on,item_id\n1,USD,2026-03-01,{item_id}".encode(encoding)
    assert ledger.read(content, "item_id", encoding=encoding) == [item_id]


def test_a_database_that_is_not_utf8(cluster, new_ledger):
    cluster.create_database("ledgers_latin1", "ENCODING LATIN1 TEMPLATE template0")
    ledger = new_ledger(database="ledgers_latin1")
    content = "Réf,note,amount,currency,booked_on\nn° é1,주문,1,EUR,2026-03-01\n"
    assert ledger.read(content, "item_id", item_id="RÉF", item_id_pattern="n° (.+)") == ["é1"]
    assert '"é ? " is not an amount' in ledger.refusal(amounts("é 주\x1b"))


REFUSED = {
    "empty": (b"", "the file is empty"),
    "control characters": (CLEAN.replace("-5.00", '"\x1b[2J\r\x9b\x7fx"'), '" [2J   x" is not an amount'),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1", "workbook"),
    "PDF": (b"%PDF-1.7\n", "PDF"),
    "XML": (b'<?xml version="1.0"?><Document/>', "camt053"),
    "web page": (b"\n<!doctype html>", "web page"),
    "UTF-16": (CLEAN.encode("utf-16"), '"encoding": "UTF-16"'),
    "Latin-1": (CLEAN.replace("\nb", "\né").encode("latin-1"), "line 3: the file is not valid UTF-8"),
    "zero byte": (CLEAN + "\0", "line 4: the file is not valid UTF-8"),
    "no header": (CLEAN.removeprefix(HEADER), "no header that fits"),
    "misspelt header": ("Title\n" + CLEAN.replace("amount", "sum"), 'Line 2 comes closest, and lacks "amount"'),
    "no id column": (CLEAN.replace("item_id", "id"), 'lacks "item_id"'),
    "column twice": (CLEAN.replace("booked_on", "booked_on,Amount"), 'more than one column is named "amount"'),
    "sorted with its header": ("z,1,USD,2026-03-01\n" + CLEAN, "line 1: a row comes before any header"),
    "cut in a row": (CLEAN[:-16], "line 3: the file is cut off"),
    "cut before a note": (CLEAN.replace("booked_on", "booked_on,note").replace("03-01", "03-01,x")[:-1], "cut off"),
    "cut in a date": (CLEAN[:-2], "cut off"),
    "cut in quotes": (CLEAN + 'c,1,USD,"2026-03-01', "line 4: the file is cut off"),
    "paired stray quotes": (HEADER + '"a,1,USD,2026-03-01\nb",2,USD,2026-03-01\n', "line 2: a stray quote"),
    "unquoted comma": ("item_id,currency,booked_on,amount\na,USD,2026-03-01,9,50\n", 'column 5: "50" lies beyond'),
    "mangled id": (CLEAN.replace("\nb", "\n1.23E+22"), 'line 3, column "item_id": "1.23E+22"'),
    "no amount": (CLEAN.replace("-5.00", ""), 'line 3, column "amount": an empty value'),
    "no currency": (CLEAN.replace("USD", "$"), 'line 2, column "currency": "$"'),
    "total": (CLEAN + "Total,1229.50,,\n", "a total or a note"),
    "unknown kind": (f"kind,{HEADER}sale,a,1,USD,2026-03-01\n", 'line 2, column "kind": "sale"'),
    "long id": (CLEAN.replace("\nb", "\n" + "b" * 1025), "1024 bytes"),
    "long row": (CLEAN + '"' + "x" * 3_000_000, "line 4: a row may have at most 1048576 bytes"),
    "wide row": ("," * 2000 + "\n", "line 1: a row may have at most 2000 columns"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused(ledger, content, cause):
    assert cause in ledger.refusal(content)


def test_a_row_just_inside_the_limits(ledger):
    filler = "," * 1995 + '"' + "x\n" * 500_000 + '",'
    assert ledger.read("," * 1996 + HEADER + filler + "a,1234.50,USD,2026-03-01\n") == ROWS[:1]


def test_another_partners_row_is_not_taken_for_ours(ledger):
    content = f"partner,{HEADER}{ledger.partner},a,1234.50,USD,2026-03-01\nbolt,b,1,USD,2026-03-01\n"
    assert 'line 3, column "partner": "bolt"' in ledger.refusal(content)
    assert ledger.read(content, only={"column": "partner", "equals": ledger.partner}) == ROWS[:1]


def test_ids_stay_text(ledger):
    ids = ["92598318.0", "00123", "1e5", "NOTPROVIDED", "NONREF", ""]
    content = HEADER + "".join(f"{item},1,USD,2026-03-01\n" for item in ids)
    assert ledger.read(content, "item_id") == ids[:3] + ["-"] * 3
