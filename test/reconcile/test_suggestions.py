"""suggest_matches() finds each kind of typing slip, and nothing further off."""

import random
import string

import pytest

from reconcile.books import MONDAY


def slip(name, rng):
    at = rng.randrange(len(name) - 1)
    return rng.choice(
        [
            name[:at] + "#" + name[at + 1 :],
            name[:at] + name[at + 1 :],
            name[:at] + "#" + name[at:],
            name[:at] + name[at + 1] + name[at] + name[at + 2 :],
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_ids_one_slip_apart_are_suggested(books, seed):
    rng = random.Random(seed)
    keys = ["".join(rng.sample(string.ascii_letters, rng.randint(8, 30))) for _ in range(60)]
    for number, key in enumerate(keys, 1):
        books.pay(key, number)
        typed = slip(key, rng) if number <= 40 else f"#{key[1:-1]}#"
        books.book(typed, 1000 + number, MONDAY)

    suggested = books.rows("SELECT item_id, entry_id, why FROM suggest_matches('acme') ORDER BY entry_id")
    assert suggested == [(key, number, "ids a typing slip apart") for number, key in enumerate(keys[:40], 1)]


def test_equal_amounts_are_suggested_only_on_near_days_and_at_most_three_times(books):
    for key in "abcde":
        books.pay(key, 10)
    books.pay("f", 20)
    books.book(None, "10.00", MONDAY.replace(day=9))
    books.book(None, 20, MONDAY.replace(day=10))
    books.book(None, 20, MONDAY, "EUR")

    assert books.rows("SELECT entry_id, count(*) FROM suggest_matches('acme') GROUP BY 1") == [(1, 3)]
