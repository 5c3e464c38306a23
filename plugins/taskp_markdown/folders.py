"""Listing a folder of skills, each in a folder of its own, without parsing what has not changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from taskp import JSON, Listing, Scope, Skill, TaskpError, Workspace, digest
from taskp.files import read_bytes

FILE_NAME = "SKILL.md"
NESTING_LIMIT = 3
Reader = Callable[[Workspace, Path, Scope], Skill]


def list_folder(
    workspace: Workspace, scope: Scope, folder: Path, name: str | None, read: Reader
) -> Iterator[Listing]:
    """The skills in `folder`, or those called `name`. `read` reports errors as `problems`."""

    def listing(called: str, path: Path, **summary: JSON) -> Listing:
        load = partial(_load, read, workspace, path, scope)
        return Listing(name=called, scope=scope, path=path, load=load, **summary)

    if name is not None:
        if name.strip(".") and "/" not in name:
            direct = skill_file(folder / name)
            paths = [direct] if direct else skill_files(folder, name)
            yield from (listing(name, path) for path in paths)
        return
    if not (paths := list(skill_files(folder))):
        return
    index_name = f"skills in {folder}"
    known = workspace.cache.read(index_name) or {}
    index = {}
    uncached = workspace.uncached()
    for path in paths:
        called = path.parent.name
        try:
            key = digest(str(path), read_bytes(path))
        except TaskpError as error:
            yield listing(called, path, error=str(error.problems[0]))
            continue
        index[key] = known.get(key) or summary(uncached, read(uncached, path, scope), called)
        yield listing(called, path, **index[key])
    if index.keys() != known.keys():
        workspace.cache.write(index_name, "", index)


def skill_files(folder: Path, name: str | None = None) -> Iterator[Path]:
    """The SKILL.md of each skill below `folder`, or of those called `name`, shallowest first.

    A folder without a SKILL.md groups skills. The folders inside a skill are its own files.
    """
    groups = [str(folder)]
    for _ in range(NESTING_LIMIT):
        below = []
        for group in groups:
            for called in sorted(folder_names(group)):
                directory = f"{group}/{called}"
                wanted = name in (None, called)
                # Every run looks its name up here, so other skills cost one system call each.
                if not wanted and os.access(f"{directory}/{FILE_NAME}", os.F_OK):
                    continue
                if path := skill_file(Path(directory)):
                    yield from [path] if wanted else []
                elif not called.startswith(".") and called != "node_modules":
                    below.append(directory)
        groups = below


def folder_names(folder: str | Path) -> list[str]:
    """The names in a folder; none if there is no such folder."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def skill_name(path: Path) -> str:
    """A SKILL.md is named after its folder, and any other file after itself."""
    return path.parent.name if path.name.lower() == FILE_NAME.lower() else path.stem


def renamed(skill: Skill, ref: str) -> Skill:
    """A skill and its actions under another name."""
    actions = {name: renamed(action, f"{ref}:{name}") for name, action in skill.actions.items()}
    return replace(skill, ref=ref, actions=actions)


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


def summary(workspace: Workspace, skill: Skill, name: str) -> dict[str, JSON]:
    """The fields of a skill's Listing that take reading it."""
    from taskp import skill_problems

    errors = [str(p) for p in skill_problems(workspace, skill) if p.severity == "error"]
    if ":" in name:
        errors.insert(0, f"{skill.path}: the name of a skill's folder cannot contain a colon")
    return {
        "description": skill.description,
        "actions": {called: action.description for called, action in skill.actions.items()},
        "error": errors[0] if errors else None,
    }
