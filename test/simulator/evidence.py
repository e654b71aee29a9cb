"""What the database has been told of a payment, and the amounts that must follow from it in any order."""

from dataclasses import dataclass, field

from simulator.partner import REFUSALS


@dataclass
class Evidence:
    statements: set = field(default_factory=set)
    results: set = field(default_factory=set)  # of (batch_id, word); a webhook has no batch
    persons_amount: int | None = None
    unnamed_return: bool = False
    sends: int = 0
    attempts_granted: int = 0
    held: bool = False  # by hold_after_recovery(), so that it may have had more sends
    touched_by_a_person: bool = False
    disproved: bool = False  # a person called it not paid, after it had been accepted

    def add(self, statement, batch_id):
        self.statements.add(statement)
        self.results.add((batch_id, statement.word))
        self.unnamed_return |= statement.word == "returned"

    def is_news(self, statement, requested):
        """Leaving out an amount adds nothing, and neither does confirming the one that was requested."""
        amounts = {each.amount for each in self.statements if each._replace(amount=statement.amount) == statement}
        adds_an_amount = statement.amount not in (None, *amounts) and (
            statement.return_id or statement.amount != requested
        )
        return not amounts or bool(adds_an_amount)

    def batches_that_said(self, *words):
        return {batch_id for batch_id, word in self.results if word in words}

    @property
    def refusing_batches(self):
        return self.batches_that_said(*REFUSALS)

    def paid_amount(self, requested):
        stated = [each.amount for each in self.statements if each.word == "paid" and each.amount]
        return self.persons_amount or max(stated, default=requested)

    def returned_amount(self, paid):
        named = [each for each in self.statements if each.return_id]
        if not named:
            return paid if self.unnamed_return else 0
        standing = {each.return_id for each in named} - {each.return_id for each in named if each.reversed}
        amounts = (
            max((each.amount for each in named if each.return_id == return_id and each.amount), default=paid)
            for return_id in standing
        )
        return min(sum(amounts), paid)
