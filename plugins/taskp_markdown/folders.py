"""Listing a folder of skills, each in a folder of its own, without parsing what has not changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from taskp import JSON, Listing, Scope, Skill, TaskpError, Workspace, digest
from taskp.files import read_bytes

FILE_NAME = "SKILL.md"
Reader = Callable[[Workspace, Path, Scope], Skill]


def list_folder(
    workspace: Workspace, scope: Scope, folder: Path, name: str | None, read: Reader
) -> Iterator[Listing]:
    """The skills in `folder`, or the one called `name`. `read` reports faults as `problems`."""

    def listing(called: str, path: Path, **summary: JSON) -> Listing:
        load = partial(_load, read, workspace, path, scope)
        return Listing(name=called, scope=scope, path=path, load=load, **summary)

    if name is not None:
        if name.strip(".") and "/" not in name and (path := skill_file(folder / name)):
            yield listing(name, path)
        return
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return
    index_name = f"skills in {folder}"
    known = workspace.cache.read(index_name) or {}
    index = {}
    uncached = workspace.uncached()
    for called in names:
        if path := skill_file(folder / called):
            try:
                key = digest(called, read_bytes(path))
            except TaskpError as error:
                yield listing(called, path, error=str(error.problems[0]))
                continue
            index[key] = known.get(key) or _summary(uncached, read(uncached, path, scope), called)
            yield listing(called, path, **index[key])
    if index.keys() != known.keys():
        workspace.cache.write(index_name, "", index)


def skill_file(directory: Path) -> Path | None:
    """The SKILL.md in a directory, in any letter case, even if it cannot be read."""
    path = directory / FILE_NAME
    with suppress(OSError):
        os.lstat(path)
        return path
    try:
        names = os.listdir(directory)
    except PermissionError:
        return path
    except (OSError, ValueError):
        return path if os.path.islink(directory) and not os.path.exists(directory) else None
    return next((directory / n for n in sorted(names) if n.lower() == FILE_NAME.lower()), None)


def _load(read: Reader, workspace: Workspace, path: Path, scope: Scope, running: bool) -> Skill:
    return read(workspace, path, scope)


def _summary(workspace: Workspace, skill: Skill, name: str) -> dict[str, JSON]:
    from taskp import skill_problems

    errors = [str(p) for p in skill_problems(workspace, skill) if p.severity == "error"]
    if ":" in name:
        errors.insert(0, f"{skill.path}: the name of a skill's folder cannot hold a colon")
    return {
        "description": skill.description,
        "actions": {called: action.description for called, action in skill.actions.items()},
        "error": errors[0] if errors else None,
    }
