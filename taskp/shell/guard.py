"""Refuses a value that would act as code in any script of a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import TYPE_CHECKING

from taskp.slots import INPUT_PREFIX, Parts, Slot, is_harmless

if TYPE_CHECKING:
    from taskp.shell.safety.tracker import Tracker

Held = tuple[str, Slot, int]
"""A variable or a file, a value that it contains, and the `Form` that the value has there."""


class Guard:
    """Checks the scripts of one run in turn, following values through variables and files."""

    def __init__(self, inherited: Sequence[Held] = ()) -> None:
        self._inherited = inherited
        self._unread: list[tuple[Parts, Sequence[str]]] = []
        self._tracker: Tracker | None = None
        self._cleared: set[tuple[str, str]] = set()
        self._lock = Lock()

    @property
    def held(self) -> Sequence[Held]:
        """Where values have gone so far. It only grows."""
        return self._tracker.history if self._tracker else self._inherited

    def note(self, parts: Parts, args: Sequence[str]) -> None:
        """Take in a script that has run already."""
        with self._lock:
            self._unread.append((parts, args))

    def check(self, parts: Parts, args: Sequence[str], env: Mapping[str, str]) -> None:
        """Take in a script. Raises TaskpError if a slot, argument or input could act as code."""
        with self._lock:
            if not self._is_at_risk(parts, args, env):
                self._unread.append((parts, args))
                return
            from taskp.shell.safety.tracker import Tracker

            self._tracker = self._tracker or Tracker(self._inherited)
            unread, self._unread = self._unread, []
            for earlier in unread:
                self._tracker.add(*earlier, env, check=False)
            self._tracker.add(parts, args, env, check=True)

    def _is_at_risk(self, parts: Parts, args: Sequence[str], env: Mapping[str, str]) -> bool:
        """Most scripts meet no value that could be code, and are not worth parsing."""
        if self._inherited or (self._tracker and self._tracker.held):
            return True
        code = "".join(part for part in parts if isinstance(part, str))
        if INPUT_PREFIX in code or (args and ("$" in code or "for" in code)):
            return True
        if any(not is_harmless(part.text) for part in parts if not isinstance(part, str)):
            return True
        if not ("$" in code or "(" in code or "|" in code):
            return False
        new = env.items() - self._cleared
        if any(name.startswith(INPUT_PREFIX) and not is_harmless(text) for name, text in new):
            return True
        self._cleared |= new
        return False
