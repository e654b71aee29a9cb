"""The state diagram in docs/sending.md shows the moves that the extension makes."""

import re

from harness import ROOT

PAGE = "docs/sending.md"


def walked_moves():
    """From the table that sql/transitions.sql makes by trying every event in every status."""
    table = (ROOT / "expected/transitions.out").read_text().rpartition("\\crosstabview\n")[2]
    statuses, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines() if "|" in line)
    assert len(statuses) == 9
    return {(old, new) for row in rows for old, new in zip(statuses, row, strict=True) if new in statuses}


def drawn_moves():
    """An arrow at a group stands for an arrow at each of its members."""
    diagram = re.search(r"```mermaid\n(.*?)```", (ROOT / PAGE).read_text(), re.DOTALL)[1]
    groups = {name: members.split() for name, members in re.findall(r"state (\w+) \{(.*?)\}", diagram, re.DOTALL)}
    return {
        (old, new)
        for tail, head in re.findall(r"(\w+) --> (\w+)", diagram)
        for old in groups.get(tail, [tail])
        for new in groups.get(head, [head])
        if old != new
    }


def test_the_state_diagram_has_every_move_and_no_other():
    assert drawn_moves() == walked_moves()
