"""Choosing the run to resume, and making sure that nobody else is working on it."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from taskp import JSON, ExitCode, Frontend, Progress, RefusedError, TaskpError, Workspace
from taskp_history import RESUMED
from taskp_history.checkpoint import SavedCheckpoint
from taskp_history.journal import Journal
from taskp_history.questions import Questions
from taskp_history.reader import SavedRun, read_run, read_summary
from taskp_history.store import Location, locate, locations, project_folder

if TYPE_CHECKING:
    from taskp_history.restore import Repeat

PASSED_OVER_SECONDS = 24 * 60 * 60


class Resumed:
    """What a run that continues a record knows of its earlier attempts."""

    def __init__(self, workspace: Workspace, saved: SavedRun, journal: Journal | None) -> None:
        self.saved = saved
        self.checkpoint = SavedCheckpoint(workspace, saved.root, saved.id)
        self.questions = Questions(workspace, Frontend(), f"taskp resume {saved.id}")
        self.notice = ""
        self.recorded: Sequence[JSON] = ()
        """The `finish` entries that still count, in order, by the positions of the steps now."""
        self.kept: Sequence[JSON] = ()
        """The same, with the captures that the user gave."""
        self.unfinished: Sequence[JSON] = ()
        """Those of the steps that failed or were cut off, and are to run again."""
        self.slots: Mapping[int, str] = dict(saved.last.slots)
        self.repeats: dict[int, Repeat] = {}
        self.given: Collection[str] = ()
        """The inputs and captures that this attempt was given."""
        self.positions: Mapping[int, int] = {}
        """For `runs undo`, which adds to the last attempt: the position that each step had then."""
        self.output: Mapping[int, str] = {}
        """For a child: the stdout of its finished steps."""
        self.is_consumed = False
        """It is a need, and steps that got its exports have finished."""
        self.children_start_at: str | None = None
        """`--from`, for the rows of a batch."""
        self.message: str | None = None
        self._journal = journal

    def take_journal(self) -> Journal:
        """The record, locked. A child is locked only now, as it may be prepared and not started."""
        if self._journal is None:
            self._journal = _take(self.saved.location)
            if read_run(self.saved.location, ours=True).last_written != self.saved.last_written:
                self._journal.close()
                raise RefusedError(f"another process has just resumed {self.saved.id}")
        return self._journal

    def for_children(self) -> JSON:
        """The flags that its children resume with."""
        return {
            "command": self.questions.command,
            "accept": sorted(self.questions.accept),
            "use_env": sorted(self.questions.use_env),
            "start_at": self.children_start_at,
            "has_finished": any(done["status"] == "success" for done in self.recorded),
        }


class Claim(NamedTuple):
    """A run that this process alone may resume."""

    saved: SavedRun
    """Its record."""
    workspace: Workspace
    """In the run's own directory."""
    progress: Progress
    """Continues the record. It counts no step as finished."""

    @classmethod
    def of(cls, workspace: Workspace, saved: SavedRun, journal: Journal | None = None) -> Claim:
        """Without a `journal`, the record is locked when the run starts."""
        header = saved.header
        progress = Progress(
            run_id=saved.id,
            session_id=header["session_id"],
            parent_id=header["parent_id"],
            reserved=header["reserved"],
            state={RESUMED: Resumed(workspace, saved, journal)},
        )
        is_here = str(workspace.cwd) == saved.cwd
        return cls(saved, workspace if is_here else workspace.at(saved.cwd), progress)

    @property
    def resumed(self) -> Resumed:
        """What the recorder continues from."""
        resumed: Resumed = self.progress.state[RESUMED]
        return resumed


@contextmanager
def lock_record(workspace: Workspace, location: Location) -> Iterator[Claim]:
    """Lock a record whose processes have all ended. Raises TaskpError."""
    journal = _take(location)
    try:
        saved = read_run(location, ours=True)
        if saved.status == "killed":
            from taskp_history.orphans import refuse_orphans

            refuse_orphans(workspace, saved)
        yield Claim.of(workspace, saved, journal)
    finally:
        journal.close()


@contextmanager
def lock_run(workspace: Workspace, typed: str | None, *, even_success: bool) -> Iterator[Claim]:
    """Lock the run to resume: the one with this ID, or the project's latest. Raises TaskpError."""
    location = latest_unfinished(workspace) if typed is None else locate(workspace, typed)
    with lock_record(workspace, location) as claim:
        saved = claim.saved
        if saved.header["inner"]:
            parent = saved.header["parent_id"]
            hint = f"try `taskp resume {parent}`."
            raise TaskpError(f"{saved.id} is a part of {parent}", hint=hint)
        if saved.status == "success" and not even_success:
            hint = f"`taskp run {saved.skill}` starts a new run."
            raise TaskpError(f"{saved.id} has succeeded, so there is nothing to resume", hint=hint)
        yield claim


def _take(location: Location) -> Journal:
    try:
        journal = Journal.take(location.path)
    except OSError as error:
        raise TaskpError(f"cannot write to {location.path}: {error.strerror}") from None
    if journal is None:
        hint = f"`taskp runs show {location.id}` shows its progress."
        raise TaskpError(f"{location.id} is running in another process", hint=hint)
    return journal


def latest_unfinished(workspace: Workspace) -> Location:
    """The latest run that did not succeed, unless later runs have made it obsolete."""
    since: set[str] = set()
    unresumable: Location | None = None
    for location in locations([project_folder(workspace)]):
        if location.parent_id:
            continue
        if (since or unresumable) and time.time() - location.time > PASSED_OVER_SECONDS:
            break
        try:
            summary = read_summary(location)
        except TaskpError:
            return location  # Not to be skipped: locking it says what is wrong.
        # Typing `taskp resume` once too often must not dig up an older failure.
        is_resumed = location.time > (summary.started + 1) / 1000
        if is_resumed and summary.status == "success":
            break
        if summary.status == "success" or (summary.status == "running" and not is_resumed):
            since.add(summary.skill)
        elif summary.skill not in since:
            if summary.end.get("resumable", True):
                return location
            unresumable = unresumable or location
    if unresumable:
        return unresumable  # Resuming it says why that cannot be done.
    raise TaskpError(
        "there is no recent run to resume in this project",
        code=ExitCode.NOT_FOUND,
        hint="`taskp runs` lists older ones, and `taskp resume ID` takes any of them.",
    )
