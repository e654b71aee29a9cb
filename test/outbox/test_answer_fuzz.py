"""Seeded fuzzers for the answer readers, through SQL, so that a build with sanitizers runs them too.

FUZZ_SEEDS sets the number of cases, for a longer run.
"""

import json
import os
import random
import xml.etree.ElementTree as ElementTree

import psycopg
from test_answer_presets import block, claim, report

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 1000)))
KEYS = ["a", "b", "c"]
ACCEPTED = """SELECT coalesce(array_agg(item_id ORDER BY item_id) FILTER (WHERE status = 'accepted'), '{}')
                FROM record_response(%s, %s, %s::bytea, only_listed => %s)"""
JSON_BYTES = [
    *(bytes([byte]) for byte in b'{}[],:"\\ 0-e.\0\xff'),
    b"null",
    b"\\u0000",
    b"\\ud800",
    b"\\u0061",
    b"1e99",
]
XML_BYTES = [b"<", b">", b"&", b"&#0;", b"&#xe9;", b"\xc0\xaf", b"\0", b"<![CDATA[", b"]]>", b"<!--", b"<a>", b"<a/>"]
PATHS = [
    "$",
    "$[*]",
    "$.x",
    "$.x[*]",
    "$.x.y",
    "$.x[*].y",
    "$.x.y[*]",
    "$.x[*][*]",
    "$.x[last]",
    "$.x[0].y",
    "$.*",
    "$.x.*",
    "$.**.y",
    '$.x ? (@.item_id != "b")',
    "$.x[*] ? (exists($.y))",
    "strict $.x.y",
    "strict $.x[*]",
]


def mutated(rng, body, pieces):
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        start, other = rng.randrange(len(body) + 1), rng.randrange(len(body) + 1)
        insert = rng.choice([*pieces, b"", rng.randbytes(2), body[other : other + rng.choice([5, 30, 200])]])
        body = body[:start] + insert + body[start + rng.choice([0, 0, 1, 8, 60]) :]
    return body


def accepted(db, batch, body, only_listed=False):
    with db.transaction(force_rollback=True):
        return db.execute(ACCEPTED, [batch, 200, body, only_listed]).fetchone()[0]


def random_json(rng, depth=0):
    kind = rng.random() if depth < 4 else rng.random() * 0.4
    if kind < 0.3:
        return {"item_id": rng.choice(KEYS), "status": "accepted"}
    if kind < 0.4:
        return rng.choice([None, True, -1.5, "x", 'é"\n', [], {}])
    if kind < 0.65:
        return [random_json(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return {key: random_json(rng, depth + 1) for key in rng.sample(["x", "y", "long é"], rng.randint(1, 3))}


def no_member_twice(pairs):
    if len(dict(pairs)) < len(pairs):
        raise ValueError
    return dict(pairs)


def accepted_by_jsonb(db, body, path):
    """What PostgreSQL's own parser and interpreter find, given the whole document."""
    try:
        text = body.decode()
        json.loads(text, object_pairs_hook=no_member_twice)
        query = "SELECT jsonb_path_query_array(%s::jsonb, %s::jsonpath, silent => true)"
        found = db.execute(query, [text, path]).fetchone()[0]
    except (ValueError, psycopg.DataError):
        return []
    entries = [entry for value in found for entry in (value if isinstance(value, list) else [value])]
    said = [(entry.get("item_id"), entry.get("status")) for entry in entries if isinstance(entry, dict)]
    words = {key: [word for item_id, word in said if item_id == key] for key in KEYS}
    return [key for key in KEYS if words[key] and all(word == "accepted" for word in words[key])]


def test_streamed_json_gives_what_jsonb_gives(db):
    batch, successes = claim(db, None, KEYS), 0
    db.execute("SELECT record_response(%s, 202)", [batch])
    for number, path in enumerate(PATHS):
        db.execute("SELECT set_partner('acme', response_format => %s::jsonb)", [json.dumps({"items": path})])
        for seed in SEEDS[number :: len(PATHS)]:
            rng = random.Random(seed)
            document = {"x": random_json(rng, 1), "y": 0} if rng.random() < 0.7 else [random_json(rng, 1)]
            body = json.dumps(document, ensure_ascii=rng.random() < 0.5).encode()
            body = mutated(rng, body, JSON_BYTES) if rng.random() < 0.4 else body
            expected = accepted_by_jsonb(db, body, path)
            assert accepted(db, batch, body, only_listed=rng.random() < 0.5) == expected, (seed, path, body)
            successes += len(expected)
    assert successes > len(SEEDS) / 10


def may_be_settled(body, batch):
    """By another parser: the items that have a settled status of their own, or none beside a settled one above."""
    try:
        root = ElementTree.fromstring(body)
    except (ElementTree.ParseError, LookupError, ValueError):
        return set()

    def texts(element, *names):
        return {(found.text or "").strip() for name in names for found in element.iterfind(f".//{{*}}{name}")}

    if batch.hex not in texts(root, "OrgnlMsgId", "OrgnlPmtInfId"):
        return set()
    above = texts(root, "GrpSts", "PmtInfSts")
    own = {key: set() for key in KEYS}
    for transaction in root.iterfind(".//{*}OrgnlPmtInfAndSts/{*}TxInfAndSts"):
        for key in texts(transaction, "OrgnlEndToEndId") & own.keys():
            own[key] |= texts(transaction, "TxSts") - {""}
    return {key for key in KEYS if "ACSC" in (own[key] or above)}


def test_a_damaged_status_report_pays_nothing_by_accident(db):
    batch, successes = claim(db, "pain002", KEYS), 0
    words = ["", "ACSC", "ACSC", "ACCP", "RJCT AC04", "RJCT AM05"]
    for seed in SEEDS:
        rng = random.Random(seed)
        listed = {key: rng.choice(words) for key in rng.sample(KEYS, rng.randint(0, 3))}
        blocks = [block(rng.choice([batch.hex, "P1"]), rng.choice(words), **listed)] * rng.randint(0, 2)
        body = mutated(rng, report(rng.choice([batch.hex, "M1"]), rng.choice(words), *blocks).encode(), XML_BYTES)
        paid = accepted(db, batch, body)
        assert set(paid) <= may_be_settled(body, batch), (seed, body)
        successes += len(paid)
    assert successes > len(SEEDS) / 20
