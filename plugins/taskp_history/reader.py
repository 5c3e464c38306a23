"""Reading records: in brief for a list, or whole."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO, Literal

from taskp import JSON, Place, TaskpError, Workspace
from taskp_history.journal import is_held, read_entries
from taskp_history.store import VERSION, Location, locate, locations, project_folder

END_LIMIT = 16_384
"""No `end` entry is longer."""
RECENT_RUNS = 300


class Summary:
    """What the first and the last line of a record say."""

    def __init__(self, header: JSON, last: JSON, held: bool) -> None:
        self.header = header
        self.id: str = header["id"]
        self.skill: str = header["skill"]
        self.path: str = header["path"]
        self.cwd: str = header["cwd"]
        self.root: str = header.get("root", self.id)
        """The run whose checkpoint folder it uses."""
        self.started: int = header["at"]
        self.end: JSON = last if last.get("type") == "end" else {}
        self.status: str = self.end.get("status") or ("running" if held else "killed")
        """A run's own status, `running`, `killed` or `undone`."""

    def to_json(self) -> dict[str, JSON]:
        """Its entry in `runs --json`."""
        from datetime import UTC, datetime

        started = datetime.fromtimestamp(self.started / 1000, UTC)
        return {
            "session_id": self.header["session_id"],
            "run_id": self.id,
            "parent_id": self.header["parent_id"],
            "skill": self.skill,
            "status": self.status,
            "caller": self.header["caller"],
            "cwd": self.cwd,
            "started": started.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        } | {key: self.end.get(key) for key in ("duration_ms", "exit_code", "error")}


class Attempt:
    """A run's first attempt, or one of its resumes."""

    def __init__(self, entry: JSON) -> None:
        self.entry = entry
        self.plan: Sequence[JSON] = entry["plan"]
        self.events: list[JSON] = []
        self.finished: dict[int, JSON] = {result["step"]: result for result in entry["kept"]}
        """The `finish` entry of each step that has one, in this attempt or kept from before."""
        self.unfinished = {done["step"]: done for done in entry.get("unfinished", ())}
        """The steps that an earlier attempt left half done, and this one has not started again."""
        self.under_way: dict[int, list[JSON]] = {}
        """The `process` entries of each step that began and did not end."""
        self.undoing: dict[int, list[JSON]] = {}
        """The same for each undo."""
        self.undone: dict[int, Literal["whole", "children", "partly"]] = {}
        """The steps whose undo ran, whose child runs were undone, or whose undo did not finish."""
        self.slots: dict[int, str] = {
            index: step["slot"] for index, step in enumerate(self.plan) if "slot" in step
        }
        """For each step that has started, the name under which its children are found."""
        self.inputs: dict[str, JSON] = dict(entry["inputs"])
        self.ending: str | None = None
        """The status that its steps ended with, before any `runs undo`."""
        self.hooks: set[str] = set()
        """The phases of the skill's own hooks that started."""

    def add(self, entry: JSON) -> None:
        """Take the next entry."""
        self.events.append(entry)
        step = entry.get("step", -1)
        match entry["type"]:
            # A finished step that runs again only for its values stays finished whatever happens.
            case "start" | "process" | "finish" if entry.get("repeat"):
                pass
            case "start":
                self.finished.pop(step, None)
                self.unfinished.pop(step, None)
                self.under_way[step] = []
                if "slot" in entry:
                    self.slots[step] = entry["slot"]
            case "process":
                running = self.undoing if step in self.undoing else self.under_way
                running.setdefault(step, []).append(entry)
            case "finish":
                self.under_way.pop(step, None)
                self.finished[step] = entry
            case "undo_start":
                self.undoing[step], self.undone[step] = [], "partly"
            case "undo":
                self.undoing.pop(step, None)
                if entry["status"] == "success":
                    self.undone[step] = "whole"
            case "undo_children":
                self.undone.setdefault(step, "children")
            case "inputs":
                self.inputs |= entry["inputs"]
            case "hook":
                self.hooks.add(entry["phase"])
            case "end":
                self.ending = self.ending or entry["status"]

    def started(self) -> dict[int, JSON]:
        """The steps that have started, in this attempt or before, and have not been undone."""
        whole = [index for index, how in self.undone.items() if how == "whole"]
        if any(self.plan[index].get("commit") for index in whole):
            return {}
        cut_off = {"status": "cancelled", "attempts": 1, "duration_ms": 0}
        started = self.finished | self.unfinished | dict.fromkeys(self.under_way, cut_off)
        return {index: done for index, done in started.items() if index not in whole}

    def label(self, index: int) -> str:
        """How messages name a step of its plan."""
        return label(index, self.plan[index]["title"])


class SavedRun(Summary):
    """A whole record."""

    def __init__(self, location: Location, header: JSON, entries: Sequence[JSON], held: bool):
        super().__init__(header, entries[-1], held)
        self.location = location
        self.last_written: int = entries[-1]["at"]
        self.attempts: list[Attempt] = []
        self.notes: dict[str, list[JSON]] = {}
        """What each plugin kept, over all attempts."""
        for entry in entries:
            if entry["type"] == "attempt":
                self.attempts.append(Attempt(entry))
            elif entry["type"] == "note":
                self.notes.setdefault(entry["plugin"], []).append(entry["data"])
            else:
                self.attempts[-1].add(entry)
        self.last = self.attempts[-1]


def label(index: int, title: str) -> str:
    """How messages name a step."""
    return f"step {index + 1} ({title})" if title else f"step {index + 1}"


def read_run(location: Location, *, ours: bool = False) -> SavedRun:
    """A whole record. `ours`: this process has its lock, so no run does."""
    with _opened(location) as (file, header):
        # Asked first: a run that ended in between would otherwise look killed.
        held = not ours and is_held(file)
        return SavedRun(location, header, list(read_entries(file)), held)


def read_summary(location: Location) -> Summary:
    """A record in brief, at a cost that does not depend on its length."""
    with _opened(location) as (file, header):
        held = is_held(file)
        file.seek(max(file.tell(), os.fstat(file.fileno()).st_size - END_LIMIT))
        *lines, rest = file.read().rsplit(b"\n", 2)
        ended = lines and not rest and lines[-1].startswith(b'{"type":"end"')
        return Summary(header, json.loads(lines[-1]) if ended else {}, held)


def find_run(workspace: Workspace, run_id: str) -> Summary:
    """A recorded run's `id`, `skill`, `path`, `cwd` and `status`. Raises TaskpError."""
    return read_summary(locate(workspace, run_id))


def summaries(workspace: Workspace, records: Sequence[Location]) -> Iterator[Summary]:
    """Each record in brief. One that cannot be read is a warning."""
    for location in records:
        try:
            yield read_summary(location)
        except TaskpError as error:
            if os.path.exists(location.path):  # Or it was pruned just now.
                workspace.warn(str(error.problems[0]))


def recent_skills(workspace: Workspace, limit: int = 20) -> list[str]:
    """The skills and actions that were last run in this project, newest first."""
    refs: dict[str, None] = {}
    with suppress(TaskpError):
        records = [each for each in locations([project_folder(workspace)]) if not each.parent_id]
        for location in records[:RECENT_RUNS]:
            with suppress(TaskpError), _opened(location) as (_, header):
                refs[header["skill"]] = None
    return list(refs)[:limit]


@contextmanager
def _opened(location: Location) -> Iterator[tuple[BinaryIO, JSON]]:
    path = f"{location.folder}/{location.name}"
    try:
        with open(path, "rb") as file:
            header = json.loads(file.readline())
            if header["version"] > VERSION:
                message = f"a newer version of taskp wrote the record of {location.id}"
                raise TaskpError(message, hint="upgrade taskp to read it.")
            yield file, header
    except OSError as error:
        raise TaskpError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        message = f"the record of {location.id} is damaged"
        raise TaskpError(message, place=Place(path), hint="delete the file.") from None
