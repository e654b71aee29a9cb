"""Writes small workbooks and archives, in the ways that spreadsheets and libraries do."""

import io
import zipfile
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@dataclass
class Number:
    """As it is stored, with the id of a built-in number format or the code of another."""

    stored: object
    style: int | str = 0


@dataclass
class Raw:
    """A cell's attributes and content."""

    attributes: str
    content: str


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def relationships(targets):
    items = (f'<Relationship Id="{id_}" Type="{OFFICE}/{kind}" Target="{path}"/>' for id_, kind, path in targets)
    return f"<Relationships>{''.join(items)}</Relationships>"


def letters(position):
    return (letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


class Writer:
    def __init__(self, inline, addresses):
        self.inline, self.addresses = inline, addresses
        self.strings, self.styles = {}, {0: 0}

    def raw(self, value):
        if isinstance(value, Raw):
            return value
        if value is None:
            return Raw("", "")
        if not isinstance(value, str):
            number = value if isinstance(value, Number) else Number(value)
            return Raw(f's="{self.styles.setdefault(number.style, len(self.styles))}"', f"<v>{number.stored}</v>")
        if self.inline:
            return Raw('t="inlineStr"', f"<is><t>{escape(value)}</t></is>")
        return Raw('t="s"', f"<v>{self.strings.setdefault(value, len(self.strings))}</v>")

    def row(self, line, values):
        if not self.addresses:
            return f"<row>{''.join(f'<c {c.attributes}>{c.content}</c>' for c in map(self.raw, values))}</row>"
        cells = ((letters(at), self.raw(value)) for at, value in enumerate(values) if value is not None)
        content = "".join(f'<c r="{column}{line}" {c.attributes}>{c.content}</c>' for column, c in cells)
        return f'<row r="{line}">{content}</row>' if values else ""

    def sheet(self, rows):
        content = "".join(self.row(line, values) for line, values in enumerate(rows, 1))
        return f"<worksheet {MAIN}><sheetData>{content}</sheetData></worksheet>"

    def shared_strings(self):
        return f"<sst {MAIN}>{''.join(f'<si><t>{escape(text)}</t></si>' for text in self.strings)}</sst>"

    def style_sheet(self):
        ids = {style: style if isinstance(style, int) else 164 + n for style, n in self.styles.items()}
        codes = (f'<numFmt numFmtId="{n}" formatCode={quoteattr(code)}/>' for code, n in ids.items() if n >= 164)
        styles = (f'<xf numFmtId="{n}"/>' for n in ids.values())
        return (
            f"<styleSheet {MAIN}><numFmts>{''.join(codes)}</numFmts>"
            f'<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs>{"".join(styles)}</cellXfs></styleSheet>'
        )


def workbook_parts(sheets, *, inline=False, addresses=True, from_1904=False, hidden=()):
    """The sheets are lists of rows by their names, or one list of rows."""
    sheets = sheets if isinstance(sheets, dict) else {"Sheet1": sheets}
    writer = Writer(inline, addresses)
    parts = {f"xl/worksheets/s{n}.xml": writer.sheet(rows) for n, rows in enumerate(sheets.values())}
    tabs = "".join(
        f'<sheet name="{name}" sheetId="{n + 1}" state="{"hidden" if name in hidden else "visible"}" r:id="r{n}"/>'
        for n, name in enumerate(sheets)
    )
    targets = [(f"r{n}", "worksheet", f"worksheets/s{n}.xml") for n in range(len(sheets))]
    targets += [("texts", "sharedStrings", "/xl/texts.xml"), ("styles", "styles", "../xl/styles.xml")]
    return parts | {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": relationships([("main", "officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{OFFICE}"><workbookPr date1904="{int(from_1904)}"/>'
        f"<sheets>{tabs}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relationships(targets),
        "xl/texts.xml": writer.shared_strings(),
        "xl/styles.xml": writer.style_sheet(),
    }


def workbook(sheets, **options):
    return zipped(workbook_parts(sheets, **options))
