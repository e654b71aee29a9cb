"""A model partner. It alone knows what was really paid."""

from dataclasses import dataclass, field

REFUSALS = {"rate_limited": "retry", "invalid_account": "fix", "card_declined": "declined"}


@dataclass(eq=False)
class Transfer:
    """What became of one arrival of an item: held, paid, returned, or a reason for refusing it."""

    item_id: str
    batch_id: object
    arrived_at: float
    state: str
    repeats: list = field(default_factory=list)  # the batches whose copy was dropped in favour of this one

    @property
    def is_live(self):
        return self.state in ("held", "paid")


class Partner:
    def __init__(self, random, window):
        self.random = random
        self.window = window
        self.transfers = []

    def transfers_of(self, item_id, *states):
        return [transfer for transfer in self.transfers if transfer.item_id == item_id and transfer.state in states]

    def receive(self, item_id, batch_id, now):
        """Returns the transfer that the answer speaks of, and its word."""
        taken = self.transfers_of(item_id, "held", "paid", "returned")
        if self.random.random() < 0.15:
            state = self.random.choice(list(REFUSALS))  # before it looks for a repeat
        elif taken and self.window and now <= taken[-1].arrived_at + self.window:
            taken[-1].repeats.append(batch_id)
            return taken[-1], self.random.choice(["duplicate", taken[-1].state])
        else:
            state = self.random.choice(["paid", "paid", "held", "held", "rate_limited", *REFUSALS])
        self.transfers.append(Transfer(item_id, batch_id, now, state))
        return self.transfers[-1], state

    def change_one(self, old_states, new_states, arrived_by):
        """Moves a transfer on, and returns it; None if there is none in those states."""
        found = [each for each in self.transfers if each.state in old_states and each.arrived_at <= arrived_by]
        if not found:
            return None
        transfer = self.random.choice(found)
        transfer.state = self.random.choice(new_states)
        return transfer
