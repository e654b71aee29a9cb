"""The response formats pain002 and stripe."""

import json
import re
import uuid

import pytest
from harness import ROOT

SAMPLES = ROOT.parent / "shared/samples/pain002"
RECORD = "SELECT item_id, status, reason FROM record_response(%s, %s, %s)"


def claim(db, preset, keys, amount=100, currency="USD"):
    db.execute("SELECT set_partner('acme', response_format => jsonb_build_object('preset', %s::text))", [preset])
    db.execute("SELECT request_payment(k, 'acme', k, %s, %s) FROM unnest(%s::text[]) k", [amount, currency, keys])
    return db.execute("SELECT batch_id FROM claim_batch('acme')").fetchone()[0]


def attempt(db, batch, http_status, body):
    """What the answer would make of each item, as "status" or "status reason"."""
    with db.transaction(force_rollback=True):
        rows = db.execute(RECORD, [batch, http_status, body]).fetchall()
    return [f"{status} {reason}" if reason else status for _, status, reason in rows]


def status(tag, text):
    """From "RJCT AC04": the status element, and a StsRsnInf for each code."""
    word, *codes = text.split() or [""]
    reasons = "".join(f"<StsRsnInf><Rsn><Cd>{code}</Cd></Rsn></StsRsnInf>" for code in codes)
    return (f"<{tag}>{word}</{tag}>" if word else "") + reasons


def block(block_id, text="", size=None, **transactions):
    listed = "".join(
        f"<TxInfAndSts><OrgnlEndToEndId>{key}</OrgnlEndToEndId>{status('TxSts', word)}</TxInfAndSts>"
        for key, word in transactions.items()
    )
    count = f"<OrgnlNbOfTxs>{size}</OrgnlNbOfTxs>" if size else ""
    head = f"<OrgnlPmtInfId>{block_id}</OrgnlPmtInfId>{count}{status('PmtInfSts', text)}"
    return f"<OrgnlPmtInfAndSts>{head}{listed}</OrgnlPmtInfAndSts>"


def report(message_id, text="", *blocks):
    return (
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.002.001.10"><CstmrPmtStsRpt>'
        "<GrpHdr><MsgId>R1</MsgId></GrpHdr>"
        f"<OrgnlGrpInfAndSts><OrgnlMsgId>{message_id}</OrgnlMsgId>{status('GrpSts', text)}</OrgnlGrpInfAndSts>"
        f"{''.join(blocks)}</CstmrPmtStsRpt></Document>"
    )


def test_pain002_statuses(db):
    batch = claim(db, "pain002", ["a", "b"])
    ours, other, unread = batch.hex, uuid.UUID(int=1).hex, "unknown unreadable_answer"
    unsettled = ["RCVD", "PDNG", "ACTC", "ACCP", "ACSP", "ACWC", "PART"]
    cases = [
        # Only settled is paid.
        *((report(ours, word), ["accepted"] * 2) for word in ("ACSC", "ACCC")),
        *((report(ours, word), [f"submitted {word}"] * 2) for word in unsettled),
        (report(ours, "NEWS"), ["unknown NEWS"] * 2),
        (report(ours, "RJCT FF01"), ["needs_fix FF01"] * 2),
        (report(str(batch).upper(), "ACSC"), ["accepted"] * 2),
        # The original of a duplicate may yet be paid, wherever the code stands.
        (report(ours, "RJCT DU01"), ["submitted DU01"] * 2),
        (report(ours, "RJCT FF01 DU01", block(ours, "RJCT", a="RJCT NARR")), ["submitted DU01"] * 2),
        (report(ours, "PART", block(ours, a="RJCT AM05", b="RJCT AC04")), ["submitted AM05", "needs_fix AC04"]),
        # An item's own status comes first, then its block's, then the group's.
        (report(ours, "PART", block(ours, a="RJCT AC04")), ["needs_fix AC04", "submitted PART"]),
        (report(ours, "ACTC", block(ours, "ACSC", a="RJCT AC04")), ["needs_fix AC04", "accepted"]),
        (report(ours, "ACTC", block("P1", "RJCT AM04", a="", b="ACSC")), ["needs_fix AM04", "accepted"]),
        (report(ours, "", block(ours, a="ACSC")), ["accepted", "unknown not_in_answer"]),
        (
            report(ours, "", block(ours, a="ACSC"), block(ours, a="RJCT")),
            ["unknown answers_disagree", "unknown not_in_answer"],
        ),
        # A block speaks for unlisted items only if it is known to hold the whole batch.
        (report(ours, "", block("P1", "RJCT AM04", size=2)), ["needs_fix AM04"] * 2),
        (report(ours, "", block("P1", "RJCT AM04", size=1)), ["unknown AM04"] * 2),
        (report(ours, "ACSC", block("P1", "RJCT AM04")), ["unknown AM04"] * 2),
        (report(ours, "PART", block("P1", "ACSC"), block("P2", "RJCT")), ["submitted PART"] * 2),
        (report(ours, "ACSC", block(ours, x="RJCT")), [unread] * 2),
        # One file may carry several batches, a block for each.
        (report("F1", "PART", block(other, "RJCT", a="RJCT"), block(ours, "ACSC")), ["accepted"] * 2),
        # These settle nothing.
        (report(other, "RJCT", block(other, "RJCT", a="RJCT", b="ACSC")), [unread] * 2),
        (report(ours + "0", "ACSC"), [unread] * 2),
        (report("", "RJCT"), [unread] * 2),
        (report(ours, "ACSC")[:-5], [unread] * 2),
        (report(ours, "ACSC").replace("<GrpSts>", "<GrpSts>RJCT</GrpSts><GrpSts>"), [unread] * 2),
        ('<!DOCTYPE d [<!ENTITY s "ACSC">]>' + report(ours, "&s;"), [unread] * 2),
    ]
    for body, expected in cases:
        assert attempt(db, batch, 200, body) == expected, body


def test_pain002_in_other_encodings_and_beside_other_bodies(db):
    batch = claim(db, "pain002", ["ü"])
    text = report(batch.hex, "", block(batch.hex, **{"ü": "ACSC"}))
    latin = '<?xml version="1.0" encoding="ISO-8859-1"?>' + text
    for body in (text.encode("utf-8-sig"), text.encode("utf-16"), latin.encode("latin-1"), latin):
        assert attempt(db, batch, None, body) == ["accepted"], body
    assert attempt(db, batch, 202, '{"upload": "ok"}') == ["submitted http_202"]
    assert attempt(db, batch, 429, "<html>Slow down<br></html>") == ["pending http_429"]


def test_a_later_group_status_leaves_a_rejected_item_alone(db):
    batch = claim(db, "pain002", ["a", "b"])
    rejection = report(batch.hex, "PART", block(batch.hex, a="RJCT NARR", b="ACSP"))
    rejection = rejection.replace("</Rsn>", "</Rsn><AddtlInf>No such</AddtlInf><AddtlInf>account</AddtlInf>")
    db.execute(RECORD, [batch, None, rejection.replace("ACSP</TxSts>", "ACSP</TxSts><AcctSvcrRef> R2 </AcctSvcrRef>")])
    db.execute(RECORD, [batch, None, report(batch.hex, "ACSC")])
    assert db.execute("SELECT status, reason, partner_reference FROM outbox ORDER BY idempotency_key").fetchall() == [
        ("needs_fix", "NARR: No such account", None),
        ("accepted", None, "R2"),
    ]
    assert db.execute("SELECT item_id, kind FROM work_items").fetchall() == [("a", "needs_fix")]


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the public samples")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cross_river_rejected", ["needs_fix NARR"] * 3),
        ("goldman_accepted", ["submitted NARR"]),
        ("nordea_group_reject", ["submitted DU01"]),
        ("nordea_txn_reject", ["needs_fix NARR"] * 2),
    ],
)
def test_banks_own_reports(db, name, expected):
    body = (SAMPLES / f"{name}.xml").read_text()
    batch = claim(db, "pain002", re.findall("<OrgnlEndToEndId>(.*?)<", body) or ["a"])
    assert set(attempt(db, batch, 200, body)) == {"unknown unreadable_answer"}
    body = re.sub("(?<=<OrgnlMsgId>)[^<]*", batch.hex, body)
    assert [result.split(":")[0] for result in attempt(db, batch, 200, body)] == expected


def intent(word, received=0, **more):
    fields = {"amount": 10000, "amount_received": received, "last_payment_error": None, "metadata": {}, **more}
    return json.dumps({"id": "pi_1", "object": "payment_intent", "status": word, **fields})


def refund(word, **more):
    return json.dumps({"id": "re_1", "object": "refund", "amount": 10000, "status": word, **more})


def error(kind, code=None, **more):
    return json.dumps({"error": {"type": kind, "code": code, **more}})


def test_stripe_objects_and_errors(db):
    batch = claim(db, "stripe", ["a"])
    declined = {"type": "card_error", "code": "card_declined", "decline_code": "lost_card"}
    waiting = ["requires_action", "requires_capture", "processing", "requires_confirmation", "requires_payment_method"]
    cases = [
        (200, intent("succeeded", 10000), "accepted"),
        *((200, intent(word), "submitted") for word in waiting),
        (200, intent("requires_payment_method", last_payment_error=declined), "declined lost_card"),
        (200, intent("canceled", cancellation_reason="abandoned"), "declined abandoned"),
        (200, intent("succeeded", "all"), "unknown unreadable_answer"),
        (200, intent("succeeded", 10000, metadata={"item_id": "a"}), "accepted"),
        (200, intent("succeeded", 10000, metadata={"item_id": "b"}), "unknown unreadable_answer"),
        (200, '{"id": "ch_1", "object": "charge", "status": "succeeded", "captured": false}', "unknown not_in_answer"),
        (200, refund("succeeded"), "accepted"),
        (200, refund("pending"), "submitted"),
        (200, refund("failed", failure_reason="lost_or_stolen_card"), "needs_fix lost_or_stolen_card"),
        (402, error("card_error", "card_declined", decline_code="lost_card"), "declined lost_card"),
        (402, error("card_error", "expired_card", payment_intent={"id": "pi_1"}), "declined expired_card"),
        (400, error("invalid_request_error", "amount_too_small"), "needs_fix amount_too_small"),
        (400, error("idempotency_error"), "unknown idempotency_error"),
        (
            400,
            error("invalid_request_error", "payment_intent_unexpected_state"),
            "unknown payment_intent_unexpected_state",
        ),
        (409, error("invalid_request_error", "idempotency_key_in_use"), "unknown idempotency_key_in_use"),
        (401, error("invalid_request_error"), "pending invalid_request_error"),
        (429, error("invalid_request_error", "lock_timeout"), "pending lock_timeout"),
        (500, error("api_error"), "unknown api_error"),
    ]
    for http_status, body, expected in cases:
        assert attempt(db, batch, http_status, body) == [expected], body


@pytest.mark.parametrize(("currency", "received"), [("USD", 6000), ("JPY", 60), ("KWD", 60000), ("ISK", 6000)])
def test_stripe_states_a_partial_capture_in_minor_units(db, currency, received):
    batch = claim(db, "stripe", ["a"], currency=currency)
    db.execute(RECORD, [batch, 200, intent("requires_capture", amount_capturable=10000)])
    db.execute(RECORD, [batch, 200, intent("succeeded", received)])
    row = db.execute("SELECT status, paid_amount, partner_reference FROM outbox").fetchone()
    assert row == ("accepted", 60, "pi_1")


def test_one_stripe_call_does_not_speak_for_a_larger_batch(db):
    batch = claim(db, "stripe", ["a", "b"])
    for http_status, body in ((200, intent("succeeded", 10000)), (400, error("invalid_request_error"))):
        assert attempt(db, batch, http_status, body) == ["unknown wrong_number_of_answers"] * 2


def test_a_partners_own_keys_and_outcomes_come_before_the_presets(db):
    batch = claim(db, "stripe", ["a"])
    db.execute("""SELECT set_partner('acme', outcomes => '{"canceled": "fix"}',
                                     response_format => '{"preset": "stripe", "reason": "$.description"}')""")
    assert attempt(db, batch, 200, intent("canceled", description="mine")) == ["needs_fix mine"]
    assert attempt(db, batch, 200, intent("processing")) == ["submitted"]
