"""python -m simulator.mutants [WORD...]: takes out one rule at a time, in a copy of the source.

The simulator must then fail. Words choose the rules whose titles have them.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT

STEPS = 250_000

# The rule, then the file in src/outbox, the text that keeps the rule, and what stands in for it.
RULES = {
    "a resend needs a window": ("sends.c", "inside_window(payment, partner, time + partner->lease) &&", ""),
    "the whole lease ends inside it": ("sends.c", "partner, time + partner->lease)", "partner, time)"),
    "it counts from the first claim": ("sends.c", "Min(first_claim, ((Send *) lfirst(cell))->claimed_at)",
                                       "((Send *) lfirst(cell))->claimed_at"),
    "a resend needs attempts left": ("sends.c", "has_attempts_left(payment, partner) &&", ""),
    "a refusal beside a send in doubt is unknown": ("transition.c", "if (last_send_that(is_in_doubt, payment))",
                                                    "if (false)"),
    "a submitted send stays in doubt": ("transition.c", "if (last_send_that(is_in_doubt, payment)",
                                        "if (last_send_that(is_in_doubt, payment) && "
                                        "!last_send_that(awaits_result, payment)"),
    "a late refusal leaves a newer send alone": ("transition.c", "if (is_overtaken(payment, send))", "if (false)"),
    "a late success is kept": ("transition.c", "if (send->outcome >= outcome)",
                               "if (send->outcome >= outcome || send->lease_until <= event->now)"),
    "only returned moves accepted": ("transition.c", "if (!send->in_doubt)\n", "if (false)\n"),
    "returned is final": ("transition.c", "if (payment->status == STATUS_RETURNED)\n", "if (false)\n"),
    "paid though cancelled is listed": ("transition.c", "if (payment->status == STATUS_CANCELLED)\n", "if (false)\n"),
    "paid though declined is listed": ("transition.c", "if (payment->status == STATUS_DECLINED)\n", "if (false)\n"),
    "it stops an unsent replacement": ("relatives.c", "\t\tstop_rivals(store, payment);", "\t\treturn;"),
    "two paying sends are listed": ("transition.c", "another_send_paid(payment, send, partner)", "false"),
    "a refusal after a duplicate is listed": ("transition.c", "if (payment->inferred ||", "if ("),
    "a webhook refuses only an item's one send": ("transition.c", "list_length(payment->sends) == 1 &&", "latest &&"),
    "not paid must be confirmed": ("transition.c", "if (!event->confirmed_not_paid)", "if (false)"),
    "by an inquiry after every lease": ("transition.c", "event->checked_at < last_lease_end(payment)", "false"),
    "only the surely unpaid are cancelled": ("transition.c", "!is_surely_unpaid(payment) && payment->status !=",
                                             "payment->status == STATUS_ACCEPTED && payment->status !="),
    "a recovery holds what is unfinished": ("transition.c", "return hold(payment, event, partner);",
                                            "return false ? hold(payment, event, partner) : UNCHANGED;"),
    "refunds fit their original": ("relatives.c", "if (amount_sign(left) < 0)", "if (false)"),
    "a retry checks its rivals again": ("people.c", "\t\tcheck_may_be_paid(store, payment);", "\t\t(void) 0;"),
}  # fmt: skip


def failure_without(copy, name, rule, stand_in):
    """The simulator's verdict, or None if it found nothing."""
    path = copy / "src" / "outbox" / name
    source = path.read_text()
    assert source.count(rule) == 1, f"{name} has {source.count(rule)} places that read {rule!r}"
    path.write_text(source.replace(rule, stand_in))
    command = [sys.executable, "-m", "simulator", f"--steps={STEPS}"]
    done = subprocess.run(command, cwd=copy / "test", capture_output=True, text=True)
    path.write_text(source)
    if done.returncode == 0:
        return None
    verdict = done.stderr.splitlines()[-1]
    assert verdict.startswith("seed "), done.stderr
    return verdict


def main():
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "batchrecon"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", "build"))
        for title, change in RULES.items():
            if any(word in title for word in sys.argv[1:] or [""]):
                failure = failure_without(copy, *change)
                survivors += failure is None
                print(f"{title:45} {failure or 'NOT MISSED'}", flush=True)
    return survivors


if __name__ == "__main__":
    sys.exit(main())
