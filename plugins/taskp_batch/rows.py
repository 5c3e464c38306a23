"""A batch's rows, and what is wrong with them."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from taskp import ExitCode, Place, Problem, TaskpError

SHOWN_FAULTS = 20


class Row(NamedTuple):
    """The inputs of one run, as a person would type them. An empty cell is not among them."""

    number: int
    """From 1. The header and empty rows do not count."""
    line: int
    cells: Mapping[str, str]


class Rows:
    """A copy of the rows in a nameless file: memory stays flat, and the original may change.

    `file` is where they can be read again; None for a stream.
    """

    def __init__(self, name: str, file: Path | None, *, quotable: bool) -> None:
        self.name, self.file = name, file
        self.columns: set[str] = set()
        self._quotable = quotable and file is not None
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (`close` does it)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        """One pass at a time."""
        self._spool.seek(0)
        return (Row(number, *json.loads(line)) for number, line in enumerate(self._spool, 1))

    def add(self, line: int, cells: Mapping[str, str]) -> None:
        """Append a row."""
        self._spool.write(json.dumps([line, cells]).encode() + b"\n")
        self._count += 1

    def place(self, line: int) -> Place:
        """A line, for an error. It is not quoted if it may contain a password."""
        return Place(str(self.file), line) if self._quotable else Place(f"{self.name}:{line}")

    def close(self) -> None:
        """Delete the copy."""
        self._spool.close()


class Faults:
    """Problems with rows, gathered so that the user can fix them in one go."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._first: dict[str, Problem] = {}
        self._repeats: dict[str, int] = {}
        self._unshown = 0

    def add(self, line: int, message: str, hint: str | None = None) -> None:
        """Note a problem on a line."""
        if message in self._first:
            self._repeats[message] = self._repeats.get(message, 0) + 1
        elif len(self._first) < SHOWN_FAULTS:
            self._first[message] = Problem(message, self._rows.place(line), hint)
        else:
            self._unshown += 1

    def raise_any(self) -> None:
        """Raise them all, if there are any."""
        for message, count in self._repeats.items():
            more = f"{message} (and in {counted(count, 'more row')})"
            self._first[message] = self._first[message]._replace(message=more)
        problems = list(self._first.values())
        if self._unshown:
            problems.append(
                Problem(f"{self._rows.name} has {counted(self._unshown, 'more fault')}")
            )
        if problems:
            raise TaskpError.of(problems, ExitCode.FAILED)


def counted(count: int, noun: str = "row") -> str:
    """`1 row`, `1,000 rows`."""
    return f"{count:,} {noun}{'s' if count != 1 else ''}"
