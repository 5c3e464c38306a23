"""Deleting old records, seldom enough that a run's cost does not grow with their number."""

from __future__ import annotations

import heapq
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from taskp import TaskpError, Workspace
from taskp_history.journal import is_held
from taskp_history.store import (
    Location,
    checkpoints_folder,
    each_location,
    project_folders,
    store_folder,
)

MB = 1_000_000
SCALE = 10_000
IDLE_SECONDS = 3600
BATCH = 500
RESUMABLE_SECONDS = 30 * 24 * 60 * 60
"""For this long, the record of an unfinished run is deleted only after all finished ones."""


def prune_when_due(workspace: Workspace, size: int) -> None:
    """Count a record of `size` bytes, and prune once a tenth of either limit has been added."""
    max_runs, max_size = (
        workspace.config["history.max_runs"],
        workspace.config["history.max_mb"] * MB,
    )
    # The tally's length is the share of the limits that was added since the last pruning.
    scale = min(max_runs, SCALE)
    tally = store_folder(workspace) / ".tally"
    with open(tally, "ab", buffering=0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        file.write(b"." * min(scale, 1 + size * scale // max_size))
        if file.tell() < scale // 10:
            return
    tally.unlink()  # Of several runs that get here at once, this fails for all but one.
    folders = project_folders(workspace)
    # Each kind has a quota, so that the rows of one batch cannot push out everything else.
    used = _trim(workspace, folders, max_runs, max_size // 2, children=True)
    _trim(workspace, folders, max_runs, max_size - used, children=False)
    for folder in folders:
        _sweep(folder)


def _sweep(folder: Path) -> None:
    """Delete what a kill left half written, and the folder of a project with no record left."""
    long_ago = time.time() - IDLE_SECONDS
    # Not `glob`, which holds the whole listing in memory.
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".draft") and entry.stat().st_mtime < long_ago:
                os.unlink(entry)
        if folder.stat().st_mtime < long_ago:
            folder.rmdir()


def _trim(
    workspace: Workspace, folders: Sequence[Path], max_count: int, max_size: int, *, children: bool
) -> int:
    """Delete the oldest records until the rest fit, finished runs first. Returns their size.

    Only a batch of them is in memory at a time, or a long-lived process would grow with them.
    """

    def records(after: str = "") -> Iterator[Location]:
        return (
            r for r in each_location(folders) if bool(r.parent_id) == children and r.name > after
        )

    count = used = 0
    for location in records():
        # One record that is too large by itself should not take all older ones with it.
        if (size := _size(location)) <= max_size:
            count, used = count + 1, used + size
        elif not _is_resumable(workspace, location):
            _delete_unless_held(location)
    for spares_resumable in (True, False):
        last = ""
        while count > max_count or used > max_size:
            if not (oldest := heapq.nsmallest(BATCH, records(last), key=lambda each: each.name)):
                break
            last = oldest[-1].name
            for location in oldest:
                if count <= max_count and used <= max_size:
                    break
                if spares_resumable and _is_resumable(workspace, location):
                    continue
                if (size := _size(location)) <= max_size:
                    _delete_unless_held(location)
                    count, used = count - 1, used - size
    return used


def _is_resumable(workspace: Workspace, location: Location) -> bool:
    """Whether it is a recent run that did not succeed, or a child that such a run will look for."""
    from taskp_history.reader import read_summary

    if time.time() - location.time > RESUMABLE_SECONDS:
        return False
    try:
        run = read_summary(location)
    except TaskpError:
        return False
    if run.root != run.id:
        return (checkpoints_folder(workspace) / run.root).exists()
    return run.status not in ("success", "running") and run.end.get("resumable", True)


def _size(location: Location) -> int:
    with suppress(OSError):
        return os.stat(location.path).st_size
    return 0


def _delete_unless_held(location: Location) -> None:
    with suppress(OSError), open(location.path, "rb") as file:
        if not is_held(file):
            os.unlink(location.path)
