"""The variables and functions that a run's steps and hooks leave for each other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from threading import RLock
from typing import TYPE_CHECKING

from taskp.shell.variables import Variable

if TYPE_CHECKING:
    from taskp.engine.result import StepResult


class ShellState:
    """A run's variables and functions: its `base`, then the changes of each step in turn."""

    def __init__(self, base: Iterable[Variable] = ()) -> None:
        self.base: list[Variable] = []
        """The changes that no step made: those of `before` hooks, needs and plugins."""
        self.exports: dict[str, str | None] = {}
        """What it adds to the environment. None is a variable that it takes out."""
        self.has_unavailable = False
        """Whether an entry has ever been `unavailable`."""
        self._entries: dict[str, Variable] = {}
        self._lock = RLock()
        self.provide(base)

    def __iter__(self) -> Iterator[Variable]:
        return iter(list(self._entries.values()))

    def get(self, name: str) -> Variable | None:
        """The entry for a variable, or for a function if `name` ends in `()`."""
        return self._entries.get(name)

    def apply(self, changes: Iterable[Variable]) -> None:
        """Make a step's changes."""
        with self._lock:
            for change in changes:
                self._entries[change.name] = change
                self.has_unavailable |= change.kind == "unavailable"
                if not change.name.endswith("()") and change.kind != "directory":
                    is_export = change.exported and change.kind == "text"
                    self.exports[change.name] = change.value if is_export else None

    def provide(self, changes: Iterable[Variable]) -> None:
        """Make changes that belong to no step, so that every replay starts from them."""
        changes = list(changes)
        self.base += changes
        self.apply(changes)

    def withhold(self, script: str, reason: str) -> None:
        """Make unavailable what a script that did not finish would have set, and has not."""
        from taskp.shell.assignments import assigned, extends

        names = [n for n in assigned(script) if not (self.get(n) or extends(script, n))]
        self.provide(Variable(name, reason, "unavailable") for name in names)

    def replay(self, results: Iterable[StepResult]) -> ShellState:
        """A new state, as it was after these steps and no others."""
        state = ShellState(self.base)
        for result in results:
            state.apply(result.changes)
        return state

    def needed_by(self, scripts: Iterable[str]) -> list[Variable]:
        """The entries that these scripts can see: exports, and whatever they or those name."""
        from taskp.shell.names import script_names

        needed = {each.name: each for each in self if each.exported or each.kind == "directory"}
        needed |= {each.name: each for each in self if each.kind == "unset"}
        waiting, seen = list(scripts), set[str]()
        while waiting:
            names = script_names(waiting.pop())
            if names.computed:
                return list(self)
            for name in names.reads - seen:
                seen.add(name)
                if entry := self.get(name):
                    needed[name] = entry
                    waiting += [entry.value] if entry.kind == "function" else []
        return list(needed.values())
