"""A file that a plugin keeps for a run, and that the run's processes may all write to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from taskp import Run
from taskp.files import make_private_directory
from taskp_history import FAMILY, RECORDER
from taskp_history.checkpoint import LASTING
from taskp_history.store import checkpoints_folder


@contextmanager
def plugin_file(run: Run, plugin: str) -> Iterator[Path]:
    """A private file for JSON lines without secrets: empty, or as an earlier attempt left it.

    It is kept for seven days and exported with the run. Without a record, it is temporary.
    """
    if kept := _kept_file(run, plugin):
        yield kept
        return
    from tempfile import mkstemp

    descriptor, name = mkstemp(
        prefix=f"taskp-{plugin}-", dir=run.workspace.env.get("TMPDIR") or None
    )
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def _kept_file(run: Run, plugin: str) -> Path | None:
    if RECORDER in run.state:
        with suppress(OSError):
            folder = checkpoints_folder(run.workspace) / run.state[FAMILY].root
            path = make_private_directory(folder) / f"{run.id}.{plugin}{LASTING}"
            path.touch(0o600)
            return path
    return None
