"""Nothing that a partner sends raises, or counts as a success by accident."""

import json
import random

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
    for seed in range(2000):
        rng = random.Random(seed)
        body, status = random_body(rng), rng.choice([200, 200, 202, 400, 429, 500, None, rng.randint(-999, 999)])
        with db.transaction(force_rollback=True):
            rows = db.execute(RECORD, [batch, status, body, random_headers(rng)]).fetchall()
            assert db.execute("SELECT body FROM responses").fetchall() == [(body,)]
        accepted = {key for key, status, _ in rows if status == "accepted"}
        assert len(rows) == len(KEYS) and all(in_a_day is not False for *_, in_a_day in rows), seed
        assert accepted <= said_to_be_accepted(body), (seed, body)
        successes += len(accepted)
    assert successes > 300


@pytest.mark.parametrize(
    ("padding", "status"),
    [
        (lambda: b'"' + b"x" * 60_000_000 + b'"', "accepted"),
        (lambda: b'"' + b"x" * 2**26 + b'"', "unknown"),
        (lambda: b"[" + b"0," * 5_000_000 + b"0]", "unknown"),
        (lambda: b"[" * 1_000_000 + b"]" * 1_000_000, "unknown"),
        (lambda: b"9" * 200_000, "unknown"),
    ],
    ids=["large", "too large", "too many values", "too deep", "too many digits"],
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
