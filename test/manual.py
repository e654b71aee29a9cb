"""Runs a page of the manual in one psql session, and compares the output that the page prints.

- A ```sql block is run. A ```text block right after it shows the block's last results, as many as it holds.
- A block may fail only if its text shows the ERROR.
- `<!-- clock: 2026-03-02 09:00 -->` stops batchrecon's clock there, in UTC. `<!-- sql: ... -->` runs unseen.
- A UUID stands for any other, with or without hyphens.
"""

import re
import subprocess
from dataclasses import dataclass

from harness import ROOT

PIECES = re.compile(
    r"""^[ ]*```(?P<language>\w*)\n(?P<code>.*?)^[ ]*```$(?:\n+```text\n(?P<shown>.*?)^```$)?
      | ^<!--\s(?P<directive>clock|sql):\s(?P<argument>.*?)\s-->$""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
UUID = re.compile(r"\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b")
END_OF_BLOCK = "-- end of block --"


@dataclass
class Block:
    line: int
    sql: str
    shown: str | None = None
    shown_at: tuple[int, int] = (0, 0)
    printed: str = ""

    def may_fail(self):
        return "ERROR:" in (self.shown or "")

    def actual(self):
        """What the page should show."""
        return "\n\n".join(results_in(self.printed)[-len(results_in(self.shown)) :]) + "\n"

    def is_outdated(self):
        if self.shown is None:
            return False
        return results_in(UUID.sub("id", self.actual())) != results_in(UUID.sub("id", self.shown))


def results_in(output):
    """psql pads its lines, and ends each table with an empty one."""
    return re.split(r"\n\n+", re.sub(r" +$", "", output, flags=re.MULTILINE).strip("\n"))


def blocks_of(text):
    blocks = []
    for piece in PIECES.finditer(text):
        line = text.count("\n", 0, piece.start()) + 1
        if piece["language"] == "sql":
            blocks.append(Block(line, piece["code"], piece["shown"], piece.span("shown")))
        elif piece["directive"] == "sql":
            blocks.append(Block(line, piece["argument"]))
        elif piece["directive"] == "clock":
            epoch = f"extract(epoch FROM timestamptz '{piece['argument']}')::text"
            blocks.append(Block(line, f"SELECT set_config('batchrecon.test_clock', {epoch}, false);"))
    return blocks


def run(page, environment, stop_at=None):
    """Returns the page's blocks, each with what it printed. stop_at is a heading."""
    text = (ROOT / page).read_text()
    blocks = blocks_of(text[: text.index(stop_at)] if stop_at else text)
    script = "".join(
        f"\\set ON_ERROR_STOP {int(not block.may_fail())}\n{block.sql}\n\\echo '{END_OF_BLOCK}'\n" for block in blocks
    )
    done = subprocess.run(
        ["psql", "-Xq", "-P", "footer=off", "-f", "-"],
        input=script,
        cwd=ROOT,
        env=environment | {"PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    outputs = re.sub(r"^psql:<stdin>:\d+: ", "", done.stdout, flags=re.MULTILINE).split(END_OF_BLOCK + "\n")
    if done.returncode or len(outputs) <= len(blocks):
        raise AssertionError(f"{page}:{blocks[len(outputs) - 1].line}: this block failed\n{outputs[-1]}")
    for block, output in zip(blocks, outputs[:-1], strict=True):
        block.printed = output
    return blocks


def renew(page, blocks):
    text = (ROOT / page).read_text()
    for block in reversed(blocks):
        if block.is_outdated():
            start, end = block.shown_at
            text = text[:start] + block.actual() + text[end:]
    (ROOT / page).write_text(text)
