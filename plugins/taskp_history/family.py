"""What a recorded run tells its children, so that they resume and are undone with it.

Each start of a step has a *slot*, a name that its children are filed under. A step that a resume
continues keeps its slot, so its children find their earlier attempts. A step that starts over,
under `retry` or `--from`, gets a new one.
"""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from taskp import JSON, Run
from taskp_history.store import Location, checkpoints_folder

if TYPE_CHECKING:
    from taskp_history.locking import Resumed

NAME = "history"
NEEDS_SLOT = "needs"
HOOK_SLOT = "before"


def is_enabled(run: Run) -> bool:
    """Whether neither the skill nor the config turns history off."""
    return bool(run.skill.settings.get("history", True) and run.workspace.config["history.enabled"])


def inherited(run: Run) -> JSON:
    """What the parent's `Family` passed on. None if the run is not resumed with a parent."""
    lineage, data = run.lineage, run.lineage.data.get(NAME)
    # A server that a step has started runs what its clients ask for, not a part of that step.
    is_part = not lineage.by_model and (run.parent or run.frontend.has_shell)
    if not (data and is_part and data["parent"] == lineage.parent_id):
        return None
    if lineage.step is not None:
        return data
    if run.request.key:
        return data | {"slot": NEEDS_SLOT}
    is_before = not run.parent and run.workspace.env.get("TASKP_HOOK_PHASE") == HOOK_SLOT
    return data | {"slot": HOOK_SLOT} if is_before else None


def series(slot: str) -> str:
    """What the slots of a step's tries under `retry` have in common."""
    return slot.rpartition(".")[0]


def has_own_stdin(run: Run) -> bool:
    """Whether the parent's script pipes or redirects something to this run."""
    if run.parent or not (run.frontend.stdin and (data := inherited(run))):
        return False
    return stdin_identity() not in (None, data.get("stdin"))


def stdin_identity() -> list[int] | None:
    """Which pipe or file stdin is. None if it is neither."""
    with suppress(OSError):
        found = os.fstat(0)
        if stat.S_ISFIFO(found.st_mode) or stat.S_ISREG(found.st_mode):
            return [found.st_dev, found.st_ino]
    return None


class Family:
    """One attempt's place among its parent and children."""

    def __init__(self, run: Run, resumed: Resumed | None) -> None:
        above = inherited(run)
        self._run, self._resumed = run, resumed
        self.root: str = resumed.saved.root if resumed else above["root"] if above else run.id
        """The top-level run, whose checkpoint folder they all use."""
        self.own_slot: str | None = above and above["slot"]
        self.attempt = len(resumed.saved.attempts) if resumed else 0
        self.slots: dict[int, str] = dict(resumed.slots) if resumed else {}
        self.continued = set(self.slots)
        """The steps whose slots are those of an earlier attempt."""
        self._earlier = dict(self.slots)
        self.children: dict[str, Location] | None = None
        """The records of its children, once somebody has needed them."""
        self.by_slot: dict[str, list[Location]] | None = None
        """The same for an undo, oldest first, by the `series` of their slots."""
        self.given = [variable.name for variable in run.variables.base]
        """The variables that the request gave, since no hook or need has run yet."""
        self._nonce = os.urandom(4).hex()
        if is_enabled(run):
            run.for_children[NAME] = self._for_children

    def start(self, step: int, number: int) -> str:
        """The slot of a step that starts now. `number` counts its attempts under `retry`."""
        if number > 1 or step not in self.slots:
            self.slots[step] = f"{self.attempt}.{step}.{number}"
            self.continued.discard(step)
        return self.slots[step]

    def tries(self, step: int) -> list[str]:
        """The `series` of a step's slots, oldest first. A retry does not undo the try before."""
        slots = (self._earlier.get(step), self.slots[step])
        return list(dict.fromkeys(series(slot) for slot in slots if slot))

    def may_have_children(self) -> bool:
        """False only if no step has started a run. Cheaper than listing the records."""
        marker = checkpoints_folder(self._run.workspace) / self.root / f"{self._run.id}.children"
        return self._resumed is not None or marker.exists()

    def _for_children(self, step: int | None) -> JSON:
        run, resumed = self._run, self._resumed
        if step is not None and (run.undoing or run.steps[step].secret):
            return None
        data = {
            "parent": run.id,
            "root": self.root,
            "cwd": str(run.origin.cwd),
            "slot": None if step is None else self.slots.get(step),
            "nonce": self._nonce,
            "stdin": stdin_identity(),
        }
        if resumed and (step is None or step in self.continued):
            return data | {"resumed": resumed.for_children()}
        return data
