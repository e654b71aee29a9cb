"""Nothing that a partner sends raises, or counts as a success by accident."""

import json
import random
import re
import statistics
from pathlib import Path

import psycopg
import pytest

KEYS = ["a", "b", "7", "é"]
ODD_VALUES = [None, True, 7, 7.5, "", "accepted", "ACCEPTED", "accepted ", ["accepted"], {"status": "accepted"}, "a"]
ODD_BYTES = [
    b"\0",
    b"\xff",
    b"\xed\xa0\x80",
    b'"',
    b"\\",
    b"\\u0000",
    b"\\ud800",
    b"[",
    b"}",
    b",",
    b"1e999",
    b"\xef\xbb\xbf",
]
ODD_DELAYS = [
    "2.128",
    "-5",
    "1e99",
    "1e999",
    "NaN",
    "inf",
    "9" * 400,
    "Thu, 99 Jan 2026 25:00:00 GMT",
    "Thu Jan  1 0:0:0 0",
]
JSONPATHS = {
    "items": "strict $.results[*]",
    "item_id": "strict $.item_id ? (true == true)",
    "status": "strict $.status ? (1 == 1)",
}
RECORD = (
    "SELECT item_id, status, next_attempt_at <= clock() + '1 day' FROM record_response(%s, %s, %s::bytea, %s::jsonb)"
)


def random_body(rng):
    def entry():
        fields = {"item_id": rng.choice(KEYS), "status": rng.choice(["accepted", "rejected"]), "reason": "throttled"}
        fields["retry_after"] = rng.choice(ODD_DELAYS + ODD_VALUES)
        if rng.random() < 0.3:
            fields[rng.choice([*fields, "partner_reference"])] = rng.choice(ODD_VALUES)
        return fields if rng.random() < 0.9 else rng.choice(ODD_VALUES)

    body = json.dumps(
        {"results": [entry() for _ in range(rng.randint(0, 5))]}, ensure_ascii=rng.random() < 0.5
    ).encode()
    for _ in range(rng.choice([0, 0, 1, 2])):
        start = rng.randrange(len(body) + 1)
        end = start + rng.choice([0, 0, 1, 5, len(body)])
        body = body[:start] + rng.choice([*ODD_BYTES, b"", body[start - 20 : start], rng.randbytes(3)]) + body[end:]
    return body


def random_headers(rng):
    value = rng.choice(ODD_DELAYS + ODD_VALUES)
    return json.dumps(rng.choice([{"Retry-After": value}, {"retry-after": [value]}, [value], value, {}]))


def said_to_be_accepted(body):
    """By another parser: the ids of which the body says "accepted", and nothing else."""
    try:
        results = json.loads(body.decode("utf-8-sig"))["results"]
    except (ValueError, KeyError, TypeError):
        return set()
    entries = [entry for entry in (results if isinstance(results, list) else [results]) if isinstance(entry, dict)]
    words = {key: [entry.get("status") for entry in entries if str(entry.get("item_id")) == key] for key in KEYS}
    return {key for key in KEYS if words[key] and all(word == "accepted" for word in words[key])}


def claim(db, keys):
    db.execute("SELECT request_payment(key, 'acme', key, 1, 'USD') FROM unnest(%s::text[]) key", [keys])
    return db.execute("SELECT batch_id FROM claim_batch('acme')").fetchone()[0]


@pytest.mark.parametrize("described", [None, json.dumps(JSONPATHS)], ids=["built in", "by jsonpath"])
def test_random_answers(db, described):
    db.execute("SELECT set_partner('acme', response_format => %s::jsonb)", [described])
    batch, successes = claim(db, KEYS), 0
    for seed in range(1000):
        rng = random.Random(seed)
        body, status = random_body(rng), rng.choice([200, 200, 202, 400, 429, 500, None, rng.randint(-999, 999)])
        with db.transaction(force_rollback=True):
            rows = db.execute(RECORD, [batch, status, body, random_headers(rng)]).fetchall()
            assert db.execute("SELECT body FROM responses").fetchall() == [(body,)]
        accepted = {key for key, status, _ in rows if status == "accepted"}
        assert len(rows) == len(KEYS) and all(in_a_day is not False for *_, in_a_day in rows), seed
        assert accepted <= said_to_be_accepted(body), (seed, body)
        successes += len(accepted)
    assert successes > 150


@pytest.mark.once
@pytest.mark.parametrize(
    ("padding", "status"),
    [
        (lambda: b'"' + b"x" * 60_000_000 + b'"', "accepted"),
        (lambda: b'"' + b"x" * 2**26 + b'"', "unknown"),
        (lambda: b"[" + b"0," * 5_000_000 + b"0]", "unknown"),
        (lambda: b"[" * 1_000_000 + b"]" * 1_000_000, "unknown"),
        (lambda: b"[" + (b"[" * 60 + b"]" * 60 + b",") * 100_000 + b"0]", "unknown"),
        (lambda: b"9" * 200_000, "unknown"),
    ],
    ids=["large", "too large", "too many values", "too deep", "too many arrays", "too many digits"],
)
def test_limits(db, padding, status):
    body = b'{"results": [{"item_id": "a", "status": "accepted"}], "padding": ' + padding() + b"}"
    assert db.execute(RECORD, [claim(db, ["a"]), 200, body, None]).fetchall() == [("a", status, None)]


@pytest.mark.parametrize(("encoding", "foreign"), [("LATIN1", "unknown"), ("SQL_ASCII", "accepted")])
def test_bytes_are_read_as_utf8_in_any_database(cluster, encoding, foreign):
    name = f"in_{encoding.lower()}"
    cluster.create_database(name, f"TEMPLATE template0 ENCODING {encoding}")
    with cluster.connect(name, client_encoding="UTF8", options="-c search_path=batchrecon") as db:
        db.execute("SELECT set_partner('acme', owner => 'mina')")
        for key, note, status in (("é", "ü", "accepted"), ("k", "한", foreign)):
            body = json.dumps({"results": [{"item_id": key, "status": "accepted", "note": note}]}, ensure_ascii=False)
            assert db.execute(RECORD, [claim(db, [key]), 200, body.encode(), None]).fetchall() == [(key, status, None)]


def entries(keys, status="accepted", **more):
    return json.dumps({"results": [{"item_id": key, "status": status, **more} for key in keys]})


def claim_many(db, count):
    db.execute("SELECT count(request_payment('k' || i, 'acme', i, 1, 'USD')) FROM generate_series(1, %s) i", [count])
    return db.execute("SELECT batch_id FROM claim_batch('acme', %s) LIMIT 1", [count]).fetchone()[0]


def peak_megabytes(db):
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


TINY_OBJECTS = '\'{"results": [\' || repeat(\'{"a":1},\', 1000000) || \'{"item_id": "a", "status": "accepted"}]}\''


@pytest.mark.once
def test_memory_does_not_follow_the_json(db):
    """As jsonb, these 8 MB took 800 MB."""
    batch, before = claim(db, ["a"]), peak_megabytes(db)
    assert db.execute(f"SELECT status FROM record_response(%s, 200, {TINY_OBJECTS})", [batch]).fetchone() == (
        "accepted",
    )
    sanitized = "asan" in Path(f"/proc/{db.info.backend_pid}/maps").read_text()
    assert sanitized or peak_megabytes(db) - before < 100


@pytest.mark.once
def test_a_timeout_ends_the_reading_and_is_no_unreadable_answer(db):
    batch = claim(db, ["a"])
    db.execute("SELECT set_partner('acme', response_format => %s)", ['{"status": "$.status ? (@ like_regex \\"a\\")"}'])
    body = TINY_OBJECTS.replace("1000000", "4000000")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(f"SET LOCAL statement_timeout = '300ms'; SELECT record_response('{batch}', 200, {body})")
    assert db.execute("SELECT status FROM outbox").fetchone() == ("in_flight",)


def test_a_page_costs_what_it_holds(db):
    def buffers(batch, page):
        query = (
            "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM record_response(%s, 200, %s, only_listed => true)"
        )
        plan = db.execute(query, [batch, entries(f"k{page * 5 + i}" for i in range(1, 6))]).fetchone()[0][0]["Plan"]
        assert plan["Actual Rows"] == 5
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]

    batch = claim_many(db, 10_000)
    db.execute("SELECT count(*) FROM record_response(%s, 202)", [batch])
    assert statistics.median(buffers(batch, page) for page in range(9)) < 100


def test_an_unreadable_answer_is_logged_without_its_body(db):
    batch, notices = claim(db, ["a"]), []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute("SET client_min_messages = log")
    db.execute("SELECT record_response(%s, 200, %s)", [batch, '{"secret": "4242", '])
    assert f"could not read an answer to batch {batch}: the JSON is cut off, at byte 18" in notices


@pytest.mark.once
@pytest.mark.parametrize(
    ("items", "values", "status"),
    [
        ("$.results", 800_000, "accepted"),
        ("$.*", 700_000, "accepted"),
        ("$.*", 800_000, "unknown"),
        ("$.**", 300_000, "unknown"),
    ],
)
def test_a_path_that_needs_the_whole_body_has_a_lower_limit(db, items, values, status):
    db.execute("SELECT set_partner('acme', response_format => %s)", [json.dumps({"items": items})])
    body = json.dumps({"results": [{"item_id": "a", "status": "accepted"}], "other": [[[None] * values]]}).encode()
    assert db.execute(RECORD, [claim(db, ["a"]), 200, body, None]).fetchall() == [("a", status, None)]
