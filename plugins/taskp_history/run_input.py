"""Whether a top-level run is given stdin, and which step reads to its end."""

from __future__ import annotations

from contextlib import closing

from taskp import JSON
from taskp.process import StdinMark


class RunInput:
    """Watches stdin during one attempt, without taking anything from it."""

    def __init__(self) -> None:
        self._mark = StdinMark()
        self._last_reader: int | None = None

    def end_step(self, step: int) -> None:
        """Look at what is left."""
        if self._last_reader is None and self._mark.is_used_up():
            self._last_reader = step

    def entry(self, status: str) -> JSON:
        """Once the attempt has ended: what its `end` entry says of stdin."""
        with closing(self._mark):
            # A caller that cancels a run also closes the pipe that it never wrote to.
            has_had_input = self._mark.has_had_input(seen=status == "cancelled")
        return {"stdin": {"step": self._last_reader}} if has_had_input else {}
