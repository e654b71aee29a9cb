"""A model partner. It alone knows what was really paid."""

from dataclasses import dataclass, field
from typing import NamedTuple

REFUSALS = {"rate_limited": "retry", "invalid_account": "fix", "card_declined": "declined"}
OUTCOMES = {"paid": "accepted", "held": "submitted", "returned": "returned", "duplicate": "duplicate", **REFUSALS}


@dataclass
class Return:
    return_id: str
    amount: int
    reversed: bool = False


@dataclass(eq=False)
class Transfer:
    """What became of one arrival of an item. Its state is held, paid, or a reason for refusing it."""

    item_id: str
    batch_id: str
    arrived_at: float
    state: str
    requested: int
    captured: int
    returns: list = field(default_factory=list)
    repeats: list = field(default_factory=list)  # the batches whose copy was dropped in favour of this one

    @property
    def returned(self):
        return sum(each.amount for each in self.returns if not each.reversed)

    @property
    def word(self):
        return "returned" if self.returned >= self.captured else self.state

    @property
    def is_live(self):
        """It pays its order, or may yet."""
        return self.state in ("held", "paid") and not self.returned


class Statement(NamedTuple):
    """Something that the partner says of an item. With a return_id, it is about that return."""

    item_id: str
    word: str
    amount: int | None = None
    return_id: str | None = None
    reversed: bool = False


class Partner:
    def __init__(self, random, window, readiness):
        self.random = random
        self.window = window
        self.captures_in_parts = random.random() < 0.6
        self.readiness = readiness
        self.transfers = []

    def transfers_of(self, item_id, *states):
        return [transfer for transfer in self.transfers if transfer.item_id == item_id and transfer.state in states]

    def receive(self, item_id, amount, batch_id, now):
        """Returns the transfer that the answer speaks of, and what it says."""
        taken = self.transfers_of(item_id, "held", "paid")
        if self.random.random() < 0.15:
            state = self.random.choice(list(REFUSALS))  # before it looks for a repeat
        elif taken and self.window and now <= taken[-1].arrived_at + self.window:
            taken[-1].repeats.append(batch_id)
            return taken[-1], self.random.choice([Statement(item_id, "duplicate"), self.describe(taken[-1])])
        elif self.random.random() < self.readiness:
            state = "paid"
        else:
            state = self.random.choice(["paid", "paid", "held", "held", "rate_limited", *REFUSALS])
        captured = self.random.choice([amount, amount, (amount + 1) // 2]) if self.captures_in_parts else amount
        self.transfers.append(Transfer(item_id, batch_id, now, state, amount, captured))
        return self.transfers[-1], self.describe(self.transfers[-1])

    def describe(self, transfer):
        states_amount = transfer.word == "paid" and self.captures_in_parts and self.random.random() < 0.8
        return Statement(transfer.item_id, transfer.word, transfer.captured if states_amount else None)

    def describe_return(self, transfer, returned):
        """The amount may be left out where it is all of the payment, and of a reversal."""
        may_omit = returned.reversed or returned.amount == transfer.captured
        amount = None if may_omit and self.random.random() < 0.5 else returned.amount
        return Statement(transfer.item_id, "return", amount, returned.return_id, returned.reversed)

    def some_transfer(self, condition):
        found = list(filter(condition, self.transfers))
        return self.random.choice(found) if found else None
