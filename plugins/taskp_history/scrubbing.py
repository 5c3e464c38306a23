"""Taking out of a record and its checkpoint what was stored before it was known to be secret."""

from __future__ import annotations

import time

from taskp_history.checkpoint import Checkpoint
from taskp_history.journal import Journal, read_entries
from taskp_history.redaction import Redactor, join_output

FREE_SCRUBS = 10
"""After this many rewrites of the record, they may take only a tenth of the run's time."""


class Scrubber:
    """`is_due`: this attempt may know secrets that earlier ones did not."""

    def __init__(self, redactor: Redactor, checkpoint: Checkpoint, *, is_due: bool) -> None:
        self._redactor, self._checkpoint, self._is_due = redactor, checkpoint, is_due
        self._count = 0
        self._next = 0.0

    def scrub_if_due(self, journal: Journal) -> None:
        """Scrub if a new secret has been stored, unless that would slow the run down."""
        self._is_due |= self._redactor.has_leaked()
        is_affordable = self._count < FREE_SCRUBS or time.monotonic() > self._next
        if self._is_due and self._redactor and is_affordable:
            started = time.monotonic()
            self.scrub(journal)
            self._next = started + 10 * (time.monotonic() - started)

    def scrub(self, journal: Journal) -> None:
        """Rewrite whichever of the two contains a secret."""
        self._is_due, self._count = False, self._count + 1
        redact = self._redactor.redact
        with open(journal.path, "rb") as file:
            # Notes are never redacted, and a batch has too many to keep in memory for nothing.
            entries = join_output(each for each in read_entries(file) if each["type"] != "note")
            if any(redact(entry) != entry for entry in entries):
                file.seek(0)
                journal.write(map(redact, join_output(read_entries(file))))
        self._checkpoint.scrub()
