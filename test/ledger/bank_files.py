"""Writes small bank files: camt, MT940 and BAI2."""

import io
import zipfile

CAMT = {"preset": "camt053"}
MT940 = {"preset": "mt940"}
BAI2 = {"preset": "bai2"}

OUTER_ELEMENTS = {52: ("AcctRpt", "Rpt"), 53: ("Stmt", "Stmt"), 54: ("DbtCdtNtfctn", "Ntfctn")}


def statement(*entries, head="", version=2, account="NL01", message=53, numbers=""):
    root, part = OUTER_ELEMENTS[message]
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.0{message}.001.0{version}"><BkToCstmr{root}>
<{part}>{numbers}<CreDtTm>2026-03-03T06:00:00</CreDtTm><Acct><Id><IBAN>{account}</IBAN></Id></Acct>{head}
{"".join(entries)}</{part}></BkToCstmr{root}></Document>
"""


def money(amount):
    direction = "DBIT" if amount.startswith("-") else "CRDT"
    return f'<Amt Ccy="EUR">{amount.lstrip("-")}</Amt><CdtDbtInd>{direction}</CdtDbtInd>'


def booked_on(day):
    return f"<BookgDt><Dt>2026-03-{day:02}</Dt></BookgDt>"


def entry(amount, *details, more="<Sts>BOOK</Sts>", day=None, reference="B1", after=""):
    inside = f"<NtryDtls>{''.join(details)}</NtryDtls>" if details else ""
    reference = f"<AcctSvcrRef>{reference}</AcctSvcrRef>" if reference else ""
    return f"<Ntry>{money(amount)}{more}{booked_on(2) if day is None else day}{reference}{inside}{after}</Ntry>\n"


def detail(item, amount=None, more="", currency="EUR"):
    amounts = f'<AmtDtls><TxAmt><Amt Ccy="{currency}">{amount}</Amt></TxAmt></AmtDtls>' if amount else ""
    return f"<TxDtls><Refs><EndToEndId>{item}</EndToEndId></Refs>{amounts}{more}</TxDtls>"


def instructed(amount, currency="EUR"):
    return f'<AmtDtls><InstdAmt><Amt Ccy="{currency}">{amount}</Amt></InstdAmt></AmtDtls>'


def charges(amount, direction="DBIT", included=None):
    """As in version 2, or with `included` as in the later ones."""
    charge = f'<Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>{direction}</CdtDbtInd>'
    if included is None:
        return f"<Chrgs>{charge}</Chrgs>"
    total = f'<TtlChrgsAndTaxAmt Ccy="EUR">{amount}</TtlChrgsAndTaxAmt>'
    return f"<Chrgs>{total}<Rcrd>{charge}<ChrgInclInd>{str(included).lower()}</ChrgInclInd></Rcrd></Chrgs>"


def coded(subfamily):
    return f"<BkTxCd><Domn><Cd>PMNT</Cd><Fmly><Cd>RCDT</Cd><SubFmlyCd>{subfamily}</SubFmlyCd></Fmly></Domn></BkTxCd>"


def balance(code, amount, day=None):
    date = f"<Dt><Dt>2026-03-{day:02}</Dt></Dt>" if day else ""
    return f"<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>{money(amount)}{date}</Bal>"


def mt940(*fields, opening="C260301EUR0,", closing="C260302EUR0,", account="NL01", number="1/1"):
    lines = [":20:S1", f":25:{account}", f":28C:{number}", f":60F:{opening}", *fields, f":62F:{closing}", "-"]
    return "\n".join(lines) + "\n"


def bai2_account(*records, number="1", currency="USD", summaries=",,,", total=None):
    """The lines of an account, with a right trailer unless `total` is given."""
    amounts = [record.rstrip("/").split(",")[2] for record in records if record.startswith("16,")] + summaries.split(
        ","
    )[1::4]
    total = sum(int(amount) for amount in amounts if amount.lstrip("+-").isdigit()) if total is None else total
    return [f"03,{number},{currency},{summaries}/", *records, f"49,{total},{len(records) + 2}/"]


def bai2(*accounts, day="260302", status=1, modifier=2):
    lines = [line for account in accounts for line in account]
    total = sum(int(account[-1].split(",")[1]) for account in accounts)
    head = ["01,BANK,US,260303,0600,1,,,2/", f"02,US,BANK,{status},{day},,,{modifier}/"]
    tail = [f"98,{total},{len(accounts)},{len(lines) + 2}/", f"99,{total},1,{len(lines) + 4}/"]
    return "\n".join(head + lines + tail) + "\n"


def zipped(*files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, content in enumerate(files):
            archive.writestr(f"file_{number}", content)
    return buffer.getvalue()
