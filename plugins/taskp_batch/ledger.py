"""What became of each row, kept in the batch's record so that a resume repeats no success.

Each attempt keeps a header, and then `[number, key, state]` whenever a row starts or ends.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from taskp import JSON, Run, digest
from taskp_batch import NAME
from taskp_batch.rows import Row, Rows
from taskp_history import keep

VERSION = 1
UNDER_WAY = "started"
"""The state of a row of which no end is known."""
CHUNK = 200


class Entry(NamedTuple):
    """What is known of a row."""

    key: str
    state: str


Entries = Mapping[int, Entry]
"""By the row's number; below zero for a row that the file no longer has."""


def row_key(row: Row, secret: Collection[str]) -> str:
    """Knows a row by its cells, wherever it moves. Not by a password, which it would give away."""
    return digest(json.dumps(sorted(c for c in row.cells.items() if c[0] not in secret)))[:20]


class Ledger:
    """The writing end."""

    def __init__(self, batch: Run, secret: Collection[str]) -> None:
        self._batch, self._secret = batch, secret

    def begin(self, header: Mapping[str, JSON], known: Entries) -> None:
        """Start an attempt."""
        entries = [[number, *entry] for number, entry in known.items()]
        keep(self._batch, NAME, {"version": VERSION, "entries": entries, **header})

    def save_rows(self, rows: Rows) -> bool:
        """Keep the rows themselves, unless a password is among them. Says whether it did."""
        mask = self._batch.secrets.mask_json
        if rows.columns & set(self._secret) or any(mask(r.cells) != r.cells for r in rows):
            return False
        chunk: list[JSON] = []
        for row in rows:
            chunk.append([row.line, row.cells])
            if len(chunk) == CHUNK or row.number == len(rows):
                keep(self._batch, NAME, {"rows": chunk})
                chunk = []
        return True

    def mark(self, row: Row, state: str) -> None:
        """Record a row's state, at once."""
        keep(self._batch, NAME, [row.number, row_key(row, self._secret), state])


def last_attempt(notes: Sequence[JSON]) -> tuple[JSON, Entries]:
    """The latest header, if there is one, and each row's state since."""
    header: JSON = None
    entries: dict[int, Entry] = {}
    for note in notes:
        if isinstance(note, list):
            entries[note[0]] = Entry(*note[1:])
        elif "version" in note:
            header, entries = note, {number: Entry(*rest) for number, *rest in note["entries"]}
    return header, entries


def load_rows(notes: Sequence[JSON], rows: Rows) -> None:
    """Add the rows that `save_rows` kept."""
    for note in notes:
        for line, cells in note.get("rows", ()) if isinstance(note, dict) else ():
            rows.add(line, cells)


def renumber(entries: Entries, rows: Rows, secret: Collection[str]) -> Entries:
    """The entries under the numbers that their rows have now.

    Equal rows are told apart by their numbers first, and then by their order.
    """
    keys = {row.number: row_key(row, secret) for row in rows}
    known = {number: entry for number, entry in entries.items() if keys.get(number) == entry.key}
    moved: dict[str, list[Entry]] = defaultdict(list)
    for number in sorted(entries.keys() - known.keys(), reverse=True):
        moved[entries[number].key].append(entries[number])
    for number, key in keys.items():
        if number not in known and moved.get(key):
            known[number] = moved[key].pop()
    gone = (e for each in moved.values() for e in each if e.state in ("success", UNDER_WAY))
    return known | {-at: entry for at, entry in enumerate(gone, 1)}
