"""Where records are stored. Their names alone give their order, their IDs and their parents."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from taskp import ExitCode, TaskpError, Workspace, digest

VERSION = 2
SUFFIX = ".jsonl"
ID_PREFIX = "tskp_"


class Location:
    """A record's file, which is named `TIME.ID.jsonl`, or `TIME.ID.PARENT.jsonl` for a child."""

    __slots__ = ("folder", "id", "name", "parent_id")

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.id, _, self.parent_id = name.removesuffix(SUFFIX).partition(".")[2].partition(".")

    @classmethod
    def now(cls, folder: Path, run_id: str, parent_id: str | None) -> Location:
        """Where the record of a run that starts, or is resumed, at this moment belongs."""
        return cls.at(folder, time.time_ns(), run_id, parent_id)

    @classmethod
    def at(cls, folder: Path, nanoseconds: int, run_id: str, parent_id: str | None) -> Location:
        """Where the record of a run whose latest attempt started at that time belongs."""
        # A parent's ID comes from the environment, so it could contain a slash.
        ids = ".".join(re.sub(r"\W", "_", id) for id in (run_id, parent_id) if id)
        return cls(folder, f"{nanoseconds:020}.{ids}{SUFFIX}")

    @property
    def path(self) -> str:
        """The file. Not a Path, which interns its name; Python 3.12 never frees those."""
        return f"{self.folder}/{self.name}"

    @property
    def time(self) -> float:
        """When its run started, or was last resumed."""
        return int(self.name.partition(".")[0]) / 1e9


def store_folder(workspace: Workspace) -> Path:
    """The folder that contains one folder for each project."""
    return workspace.state_directory / "runs"


def checkpoints_folder(workspace: Workspace) -> Path:
    """The folder that contains one folder for each top-level run that has a checkpoint."""
    return workspace.state_directory / "checkpoints"


def project_folder(workspace: Workspace) -> Path:
    """The folder of this project's records."""
    return store_folder(workspace) / digest(str(workspace.project_root))[:16]


def project_folders(workspace: Workspace) -> list[Path]:
    """The folder of every project that has records."""
    store = store_folder(workspace)
    return [store / name for name in _names(store) if "." not in name]


def locations(folders: Iterable[Path]) -> list[Location]:
    """The records in these folders, newest first."""
    return sorted(each_location(folders), key=lambda location: location.name, reverse=True)


def each_location(folders: Iterable[Path]) -> Iterator[Location]:
    """The records in these folders, one at a time and in no order."""
    return (Location(f, name) for f in folders for name in _names(f) if _is_record(name))


def locate(workspace: Workspace, typed: str) -> Location:
    """The record with this ID, or the only one whose ID starts so. It may be another project's."""
    start = ID_PREFIX + typed.strip().lower().removeprefix(ID_PREFIX)
    # A few letters are too easily those of another project's run.
    folders = project_folders(workspace) if len(start) > 12 else [project_folder(workspace)]
    found = [each for each in locations(folders) if each.id.startswith(start)]
    hint = "`taskp runs` lists this project's runs."
    if not found or start == ID_PREFIX:
        raise TaskpError(f'no recorded run "{typed}"', code=ExitCode.NOT_FOUND, hint=hint)
    if len(ids := {each.id for each in found}) > 1:
        message = f'{len(ids)} runs have an ID that starts with "{typed}"'
        raise TaskpError(message, code=ExitCode.NOT_FOUND, hint=hint)
    return found[0]


def children(workspace: Workspace, run_id: str) -> list[Location]:
    """The records of the runs that a run started, oldest first."""
    everything = locations(project_folders(workspace))
    return [each for each in reversed(everything) if each.parent_id == run_id]


def _is_record(name: str) -> bool:
    return name.endswith(SUFFIX) and name.partition(".")[0].isdecimal()


def _names(folder: Path) -> Iterator[str]:
    try:
        with os.scandir(folder) as entries:
            yield from (entry.name for entry in entries)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise TaskpError(f"cannot read the history in {folder}: {error.strerror}") from None
