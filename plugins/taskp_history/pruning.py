"""Deleting old records, seldom enough that a run's cost does not grow with their number."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from taskp import Workspace
from taskp_history.journal import is_held
from taskp_history.store import Location, locations, project_folders, store_folder

MB = 1_000_000
SCALE = 10_000
IDLE_SECONDS = 3600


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
    records = locations(folders)
    # Each kind has a quota, so that the rows of one batch cannot push out everything else.
    used = _trim([each for each in records if each.parent_id], max_runs, max_size // 2)
    _trim([each for each in records if not each.parent_id], max_runs, max_size - used)
    for folder in folders:
        _sweep(folder)


def _sweep(folder: Path) -> None:
    """Delete what a kill left half written, and the folder of a project with no record left."""
    long_ago = time.time() - IDLE_SECONDS
    with suppress(OSError):
        for draft in folder.glob("*.draft"):
            if draft.stat().st_mtime < long_ago:
                draft.unlink()
        if folder.stat().st_mtime < long_ago:
            folder.rmdir()


def _trim(records: Sequence[Location], max_count: int, max_size: int) -> int:
    """Keep the newest records that fit, and return their size."""
    count = used = 0
    is_full = False
    for location in records:
        with suppress(OSError):
            size = 0 if is_full else os.stat(f"{location.folder}/{location.name}").st_size
            # One record that is too large by itself should not take all older ones with it.
            is_full = is_full or count == max_count or (size <= max_size < used + size)
            if is_full or size > max_size:
                _delete_unless_held(location)
            else:
                count, used = count + 1, used + size
    return used


def _delete_unless_held(location: Location) -> None:
    with suppress(OSError), open(location.path, "rb") as file:
        if not is_held(file):
            location.path.unlink()
