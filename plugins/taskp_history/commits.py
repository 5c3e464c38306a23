"""Finding the steps inside which a child run has passed a `commit`."""

from __future__ import annotations

from taskp import Workspace
from taskp_history.family import HOOK_SLOT, NEEDS_SLOT, series
from taskp_history.reader import SavedRun, read_run
from taskp_history.store import children


def committed_inside(workspace: Workspace, saved: SavedRun) -> set[int]:
    """The steps of the run's last attempt that started a run which has committed."""
    found = {series(each.header["slot"]) for each in _committed(workspace, saved)}
    return {step for step, slot in saved.last.slots.items() if series(slot) in found}


def _committed(workspace: Workspace, saved: SavedRun) -> list[SavedRun]:
    return [
        child
        for child in map(read_run, children(workspace, saved.id))
        if child.header.get("slot") not in (None, NEEDS_SLOT, HOOK_SLOT)
        if _has_own_commit(child) or _committed(workspace, child)
    ]


def _has_own_commit(saved: SavedRun) -> bool:
    return any(
        done["status"] == "success" and saved.last.plan[index].get("commit")
        for index, done in saved.last.started().items()
    )
