"""What became of each row, kept in the batch's record so that a resume repeats no success.

Each attempt keeps a header, and then `[number, key, state, run ID]` whenever a row starts or ends.
Version 1 had no run ID, and its keys left passwords out.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from taskp import JSON, Run, Workspace, digest, secret_texts
from taskp_batch import NAME
from taskp_batch.jobs import Job
from taskp_batch.rows import Row, Rows
from taskp_history import keep, text_fingerprint

VERSION = 2
UNDER_WAY = "started"
"""The state of a row of which no end is known."""
NOT_RUN = "not run"
"""The state of a row that the pool never started."""
CHUNK = 200


class Entry(NamedTuple):
    """What is known of a row."""

    key: str
    state: str
    run_id: str | None = None


Entries = Mapping[int, Entry]
"""By the row's number; below zero for a row that the file no longer has."""


def row_key(workspace: Workspace, row: Row, secret: Collection[str]) -> str:
    """Identifies a row by its cells, wherever it moves. Of passwords it has only a fingerprint."""
    cells = sorted(row.cells.items())
    key = digest(json.dumps([cell for cell in cells if cell[0] not in secret]))[:20]
    hidden = [cell for cell in cells if cell[0] in secret]
    return f"{key}.{text_fingerprint(workspace, json.dumps(hidden))}" if hidden else key


class Ledger:
    """The writing end."""

    def __init__(self, batch: Run, secret: Collection[str]) -> None:
        self._batch, self._secret = batch, secret

    def begin(self, header: Mapping[str, JSON], known: Entries) -> None:
        """Start an attempt."""
        entries = [[number, *entry] for number, entry in known.items()]
        keep(self._batch, NAME, {"version": VERSION, "entries": entries, **header})

    def may_keep(self, name: str, text: str) -> bool:
        """Whether an input's value contains no secret, and does not look like a credential."""
        return self._batch.secrets.mask(text) == text and not secret_texts(name, text)

    def save_rows(self, rows: Rows) -> bool:
        """Keep the rows themselves, unless a password is among them. Says whether it did."""
        cells = (cell for row in rows for cell in row.cells.items())
        if rows.columns & set(self._secret) or not all(self.may_keep(*cell) for cell in cells):
            return False
        chunk: list[JSON] = []
        for row in rows:
            chunk.append([row.line, row.cells])
            if len(chunk) == CHUNK or row.number == len(rows):
                keep(self._batch, NAME, {"rows": chunk})
                chunk = []
        return True

    def mark(self, row: Row, job: Job, state: str) -> None:
        """Record a row's state, at once."""
        key = row_key(self._batch.workspace, row, self._secret)
        keep(self._batch, NAME, [row.number, key, state, job.run_id])


def last_attempt(notes: Sequence[JSON]) -> tuple[JSON, dict[int, Entry]]:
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


def renumber(
    workspace: Workspace, entries: Entries, rows: Rows, secret: Collection[str]
) -> tuple[Entries, list[int]]:
    """The entries under the numbers that their rows have now, and the rows that are in doubt.

    Equal rows are told apart by their numbers first, and then by their order. If some of them are
    gone, and only some had succeeded, the rest are in doubt and count as unfinished.
    """
    stored = {entry.key for entry in entries.values()}
    keys = {row.number: row_key(workspace, row, secret) for row in rows}
    keys = {n: key if key in stored else key.partition(".")[0] for n, key in keys.items()}
    by_key: dict[str, list[int]] = defaultdict(list)
    for number in sorted(entries):
        by_key[entries[number].key].append(number)
    counts = Counter(keys.values())
    mixed = {
        key
        for key, olds in by_key.items()
        if counts[key] < len(olds) and len({entries[n].state == "success" for n in olds}) > 1
    }
    known = {n: e for n, e in entries.items() if keys.get(n) == e.key and e.key not in mixed}
    moved: dict[str, list[Entry]] = defaultdict(list)
    for number in sorted(entries.keys() - known.keys(), reverse=True):
        moved[entries[number].key].append(entries[number])
    for key in mixed:
        moved[key].sort(key=lambda entry: entry.state != "success")
    for number, key in keys.items():
        if number not in known and moved.get(key):
            known[number] = moved[key].pop()
    doubtful = [n for n, e in known.items() if e.key in mixed and e.state != "success"]
    gone = (e for each in moved.values() for e in each if e.state in ("success", UNDER_WAY))
    return known | {-at: entry for at, entry in enumerate(gone, 1)}, doubtful
