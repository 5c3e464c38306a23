"""Which command made a script fail, and on which line."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from taskp.shell.bash import bash_version
from taskp.shell.binding import PREFIX, bind
from taskp.slots import Parts

_LONGEST = 120
_EVAL = f'eval "${PREFIX}'
_ASSIGNED = r"""(?<![\w-])(\w+=)(?!"?[$`]|\{\{)(?:"[^"]*"?|'[^']*'?|\([^)]*\)?|[^\s;&|)])+"""


class Failure(NamedTuple):
    """The command that ended a script."""

    command: str
    """As it is written, on one line, with no value in it."""
    line: int
    """Counted from 0, in the text that its author wrote."""


def find_failure(records: Sequence[bytes], parts: Parts, source: str, log: str) -> Failure | None:
    """Read the `F` records of a script that failed. `parts` were rendered from `source`.

    A fatal error, such as `${NAME:?}`, leaves no record, but bash's message at the end of `log`.
    """
    shown = "".join(p if isinstance(p, str) else f"{{{{{p.name}}}}}" for p in parts).split("\n")
    lines = bind(parts).text.split("\n")
    written = [at for at, line in enumerate(lines) if line.strip() and line.strip()[0] != "#"]
    reports = [os.fsdecode(record).split("\0") for record in records]
    own = [each for each in reports if len(each) == 3 and not each[2].startswith(_EVAL)]
    fatal = re.search(r"(?m)^bash: (?:eval: )?line (\d+): .*\s*\Z", log)
    at, statuses, command = None, "", PREFIX
    if own:
        numbers, statuses, command = own[-1]
        at = _line(lines, numbers.split(" "), command)
    elif fatal and len(written) > 1:
        at = min(int(fatal[1]) - (bash_version() >= (5, 0)), written[-1])
    elif written and (reports or len(written) == 1):  # Its last command gave its status.
        at = written[-1]
    if at is None:
        return None
    if len(shown) != len(lines):  # A raw value added lines.
        at = _original_line(lines, at, shown)
    # Bash names only the last command of a pipeline, and knows our values by other names.
    if " " in statuses or command == "exit" or re.search(f"{PREFIX}|BASH_", command):
        command = re.sub(r"\\\n", " ", re.split(r"(?<![\\|])\n", "\n".join(shown[at:]))[0])
    elif any(not isinstance(part, str) and part.binding == "raw" for part in parts):
        command = shown[at]
    command = " ".join(re.sub(_ASSIGNED, r"\1…", command[: 10 * _LONGEST]).split())
    command = command if len(command) <= _LONGEST else f"{command[: _LONGEST - 1]}…"
    return Failure(command, _original_line(shown, at, source.split("\n")) if source else at)


def _line(lines: Sequence[str], numbers: Sequence[str], command: str) -> int | None:
    """Bash's line number is off in functions and continued commands, so the text decides."""
    top, line, *callers = numbers
    start = [] if command == "exit" else command.split("\n")[0].split()[:3]
    matching: list[int] = []
    while start and not matching:
        wanted = " ".join(start)
        matching = [at for at, text in enumerate(lines) if wanted in " ".join(text.split())]
        matching = [at for at in matching if not lines[at].lstrip().startswith("#")]
        start.pop()
    outermost = next((number for number in reversed(callers) if number not in ("", "0")), line)
    if not (top and line):
        return None
    reported = int(line) - int(top)
    if matching:
        return min(matching, key=lambda at: (abs(at - reported), at))
    return max(0, min(int(line if command == "exit" else outermost) - int(top), len(lines) - 1))


def _original_line(lines: Sequence[str], at: int, original: Sequence[str]) -> int:
    """Where a line was before conditions and loops moved it."""
    if len(lines) <= len(original) <= len(lines) + 1 and lines[at] == original[at]:
        return at
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(b=lines[at].strip())

    def likeness(candidate: int) -> tuple[float, int]:
        matcher.set_seq1(original[candidate].strip()[: 10 * _LONGEST])
        return matcher.quick_ratio(), -abs(candidate - at)

    return max(range(len(original)), key=likeness)
