"""Comparing the dotenv values of a resumed run's new children with those of its finished ones."""

from __future__ import annotations

import re

from taskp import JSON, Run, TaskpError, as_text
from taskp_history import RESUMED
from taskp_history.checkpoint import SavedCheckpoint
from taskp_history.reader import read_run
from taskp_history.store import children
from taskp_history.usage import reads_variable
from taskp_history.verification import changed_start


class Siblings:
    """The children that have succeeded, for a run whose children are all of one skill."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._unread = children(run.workspace, run.id)
        self._latest: dict[tuple[str, ...], JSON] = {}
        """What the latest one started from, by the inputs that choose its dotenv files."""
        self._asked: set[str] = set()

    def check(self, child: Run) -> None:
        """Ask if `child` gets another value than one with the same dotenv files did."""
        settings = child.skill.settings
        words = re.findall(r"[\w-]+", as_text([settings.get("cwd"), settings.get("dotenv")]))
        names = [spec.name for spec in child.skill.inputs if spec.name in words]
        if not (start := self._start(names, tuple(child.values[name].text for name in names))):
            return
        own = settings.get("env", {})  # These may well differ from child to child.
        then = {name: each for name, each in start["settings"].items() if name not in own}
        for name, _, change in changed_start(child, {"settings": then, "variables": ()}):
            is_read = any(reads_variable(step, name, exported=True) for step in child.plan)
            if is_read and name not in self._asked:
                self._asked.add(name)
                why = f"{name} {change}, and rows have succeeded with the old value"
                self._run.state[RESUMED].questions.require("values", why, "Continue anyway?")

    def _start(self, names: list[str], key: tuple[str, ...]) -> JSON:
        while self._unread and key not in self._latest:
            try:
                saved = read_run(self._unread.pop())
            except TaskpError:
                continue
            if saved.status == "success":
                its = tuple(saved.last.inputs.get(name, {}).get("text") for name in names)
                if start := SavedCheckpoint(self._run.workspace, saved.root, saved.id).start:
                    self._latest.setdefault(its, start)
        return self._latest.get(key)
