"""Choosing the run to resume, and making sure that nobody else is at work on it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field
from typing import NamedTuple

from taskp import JSON, ExitCode, Progress, TaskpError, Workspace, record
from taskp_history import RESUMED
from taskp_history.journal import Journal
from taskp_history.reader import SavedRun, read_run, read_summary
from taskp_history.store import Location, locate, locations, project_folder

PASSED_OVER_SECONDS = 24 * 60 * 60


@record
class Resumed:
    """Tells the recorder which record to continue, and what to begin with."""

    journal: Journal
    notice: str = ""
    kept: Sequence[JSON] = ()
    approvals: Sequence[JSON] = ()
    exports: Mapping[str, bool] = field(default_factory=dict)
    """For each variable that finished steps touched, whether they left it set."""


class Claim(NamedTuple):
    """A run that this process alone may resume."""

    saved: SavedRun
    workspace: Workspace
    """In the run's own directory."""
    progress: Progress
    """Continues the record. It counts no step as finished."""


@contextmanager
def lock_run(workspace: Workspace, typed: str | None, *, even_success: bool) -> Iterator[Claim]:
    """Lock the record with this ID, or the project's latest. Raises TaskpError."""
    location = _latest(workspace) if typed is None else locate(workspace, typed)
    try:
        journal = Journal.take(location.path)
    except OSError as error:
        raise TaskpError(f"cannot write to {location.path}: {error.strerror}") from None
    if journal is None:
        hint = f"`taskp runs show {location.id}` shows how far it is."
        raise TaskpError(f"{location.id} is running in another process", hint=hint)
    try:
        saved = read_run(location, ours=True)
        _refuse(workspace, saved, even_success)
        header = saved.header
        progress = Progress(
            run_id=saved.id,
            session_id=header["session_id"],
            parent_id=header["parent_id"],
            reserved=header["reserved"],
            state={RESUMED: Resumed(journal=journal)},
        )
        is_here = str(workspace.cwd) == header["cwd"]
        yield Claim(saved, workspace if is_here else workspace.at(header["cwd"]), progress)
    finally:
        journal.close()


def _refuse(workspace: Workspace, saved: SavedRun, even_success: bool) -> None:
    if saved.header["inner"]:
        parent = saved.header["parent_id"]
        raise TaskpError(f"{saved.id} is a part of {parent}", hint=f"try `taskp resume {parent}`.")
    if saved.status == "success" and not even_success:
        hint = f"`taskp run {saved.skill}` runs it anew."
        raise TaskpError(f"{saved.id} has succeeded, so there is nothing to resume", hint=hint)
    if saved.status == "killed":
        from taskp_history.orphans import refuse_orphans

        refuse_orphans(workspace, saved)


def _latest(workspace: Workspace) -> Location:
    """The latest run that did not succeed, unless what came since makes it a thing of the past."""
    since: set[str] = set()
    for location in locations([project_folder(workspace)]):
        if location.parent_id:
            continue
        if since and time.time() - location.time > PASSED_OVER_SECONDS:
            break
        try:
            summary = read_summary(location)
        except TaskpError:
            return location  # Not to be passed over: locking it says what is wrong.
        # Typing `taskp resume` once too often must not dig up an older failure.
        is_resumed = location.time > (summary.started + 1) / 1000
        if is_resumed and summary.status == "success":
            break
        if summary.status == "success" or (summary.status == "running" and not is_resumed):
            since.add(summary.skill)
        elif summary.skill not in since:
            return location
    raise TaskpError(
        "there is no recent run to resume in this project",
        code=ExitCode.NOT_FOUND,
        hint="`taskp runs` lists older ones, and `taskp resume ID` takes any of them.",
    )
