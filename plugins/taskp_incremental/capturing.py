"""Whether a step above a run may use its stdout, which a skipped run would leave empty."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from taskp import Run
from taskp_incremental import NAME


def is_captured(run: Run) -> bool:
    """False only if its stdout is known to go straight to the output of the top-level run."""
    process, stdout = os.getpid(), os.fstat(1)
    for above, captures in reversed(run.lineage.data.get(NAME, ())):
        if captures:
            return True
        if above == process:
            continue
        if stat.S_ISCHR(stdout.st_mode):  # A terminal, or /dev/null.
            return False
        try:
            if not (stat.S_ISFIFO(stdout.st_mode) and _has_open(above, stdout)):
                return True
            process, stdout = above, os.stat(f"/proc/{above}/fd/1")
        except OSError:
            return True
    return False


def _has_open(process: int, pipe: os.stat_result) -> bool:
    for entry in list(os.scandir(f"/proc/{process}/fd")):
        with suppress(FileNotFoundError):
            if os.path.samestat(entry.stat(), pipe):
                return True
    return False
