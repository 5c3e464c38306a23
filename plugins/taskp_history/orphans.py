"""Finding what a killed run left running."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from taskp import JSON, TaskpError, Workspace
from taskp_history.reader import SavedRun, read_run, read_summary
from taskp_history.store import children

# The system gives a process's start by its own boot time, which it knows to the second.
CLOCK_SLACK_SECONDS = 2


def has_rebooted_since(milliseconds: int) -> bool:
    """Whether the machine has restarted since then."""
    return psutil.boot_time() > milliseconds / 1000 + CLOCK_SLACK_SECONDS


def refuse_orphans(workspace: Workspace, saved: SavedRun) -> None:
    """Raise if a step that was in progress, in this run or in one that it started, still runs."""
    for run in _killed_family(workspace, saved):
        for index, started in (run.last.under_way | run.last.undoing).items():
            if groups := sorted(set(_live_groups(run, index, started))):
                step = run.last.label(index) + ("" if run is saved else f" of {run.skill}")
                targets = " ".join(f"-{group}" for group in groups)
                raise TaskpError(
                    f"{step} is still running, although taskp was killed",
                    hint=f"wait for it, or stop it: kill -- {targets}",
                )


def _killed_family(workspace: Workspace, saved: SavedRun) -> Iterator[SavedRun]:
    yield saved
    for location in children(workspace, saved.id):
        try:
            child = read_run(location) if read_summary(location).status == "killed" else None
        except TaskpError:
            continue
        yield from _killed_family(workspace, child) if child else ()


def _live_groups(run: SavedRun, index: int, started: Sequence[JSON]) -> Iterator[int]:
    groups = {entry["group"] for entry in started if not _is_reused(run, index, entry)}
    sessions = groups | {run.last.entry["session"]}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # In a container with no init, a zombie stays for ever.
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            group = os.getpgid(process.pid)
            # The environment finds those in a group of their own, as under `timeout`, and the
            # process that taskp had no time to record. One in a new session is a daemon.
            is_near = not started or os.getsid(process.pid) in sessions
            if group in groups or (is_near and _is_marked(process, run, index)):
                yield group


def _is_reused(run: SavedRun, index: int, entry: JSON) -> bool:
    """Whether a group's number has since been given to another."""
    try:
        leader = psutil.Process(entry["group"])
        is_later = leader.create_time() > entry["at"] / 1000 + CLOCK_SLACK_SECONDS
        return is_later and not _is_marked(leader, run, index)
    except psutil.Error:
        return has_rebooted_since(entry["at"])


def _is_marked(process: psutil.Process, run: SavedRun, index: int) -> bool:
    try:
        env = process.environ()
    except (psutil.Error, OSError):
        return False
    return env.get("TASKP_RUN_ID") == run.id and env.get("TASKP_STEP") == str(index + 1)
