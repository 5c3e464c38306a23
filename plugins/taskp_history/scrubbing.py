"""Taking out of a record and its checkpoint what was stored before it was known to be secret."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

from taskp import JSON, SHORTEST_GUESS
from taskp_history.checkpoint import Checkpoint
from taskp_history.journal import Journal, encode_lines, replace_lines
from taskp_history.redaction import Redactor

_NEVER_ESCAPED = r"[A-Za-z0-9_.:/@+=-]+"
_NOTE = b'{"type":"note"'
_ENDS_OUTPUT = ("attempt", "start", "finish", "gap", "undo_start", "undo")


class Scrubber:
    """Parses each line once, and after that only if a search finds a new secret in it."""

    def __init__(self, redactor: Redactor, checkpoint: Checkpoint) -> None:
        self._redactor, self._checkpoint = redactor, checkpoint
        self._settled = 0
        """Up to this offset, the record has each stretch of output in one line."""

    def scrub_if_due(self, journal: Journal) -> None:
        """Scrub, if something has become secret since the last time."""
        if new := self._redactor.take_new():
            self.scrub(journal, new)

    def scrub(self, journal: Journal, new: Iterable[str] = ()) -> None:
        """Rewrite whichever of the two contains a secret."""
        needles = _needles([*new, *self._redactor.take_new()])
        stored, redact = Path(journal.path).read_bytes(), self._redactor.redact
        settled = replace_lines(stored[: self._settled], needles, redact)
        entries, unended = _join_output(stored[self._settled :].splitlines(keepends=True))
        lines = [e if isinstance(e, bytes) else encode_lines([redact(e)]) for e in entries]
        if (scrubbed := b"".join([settled, *lines])) != stored:
            journal.write_lines(scrubbed)
        self._settled = len(settled) + sum(map(len, lines[:unended]))
        self._checkpoint.scrub(needles)


def _needles(secrets: Iterable[str]) -> set[bytes]:
    """A line that contains one of the secrets, however it is quoted, contains one of these."""
    return {
        max(re.findall(_NEVER_ESCAPED, text), key=len, default="").encode()
        for secret in secrets
        for text in (secret, *(n for n in secret.split("\n") if len(n.strip()) >= SHORTEST_GUESS))
    }


def _join_output(lines: Iterable[bytes]) -> tuple[list[JSON], int]:
    """The entries with each stretch of output in one piece, since a secret may span two.

    Also gives the position of the first stretch that may still grow. Notes stay lines: they are
    never redacted, and a batch has too many to parse for nothing.
    """
    joined: list[JSON] = []
    stretches: dict[int | None, int] = {}
    for line in lines:
        if line.startswith(_NOTE):
            joined.append(line)
            continue
        entry = json.loads(line)
        if entry["type"] in _ENDS_OUTPUT:
            stretches.pop(entry.get("step"), None)
            stretches.pop(None, None)
        elif entry["type"] == "output":
            at = stretches.setdefault(entry["step"], len(joined))
            if at < len(joined):
                joined[at]["text"] += entry["text"]
                continue
        joined.append(entry)
    return joined, min(stretches.values(), default=len(joined))
