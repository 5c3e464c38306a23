"""Making the scratch project, and putting it back as it was before each case."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from taskp import JSON, TaskpError, Workspace, find_skill, plan_skill
from taskp_sandbox.places import holds_keys
from taskp_skill_tests.scratch import Scratch, remove, walk
from taskp_skill_tests.stubs import write_taskp

_Stamps = dict[str, tuple[int, ...]]


class Project:
    """Copying the skills and filling the cache cost more than a case, so they are kept."""

    def __init__(self, scratch: Scratch, env: Mapping[str, str]) -> None:
        self.scratch, self.env = scratch, env
        self._layout: JSON = None
        self._kept: _Stamps = {}

    def reset(self, layout: JSON) -> None:
        """Leave exactly what `layout` describes. Raises TaskpError or OSError."""
        shared = layout | {"name": None}  # The skills of one project have the same copies.
        with suppress(OSError):
            if shared == self._layout and self._remove_new_entries():
                return
        self._layout = None
        for folder in self._folders():
            remove(folder)
            folder.mkdir()
        self._fill(layout)
        self._kept = {e.path: _stamp(e) for folder in self._folders() for e in walk(folder)}
        self._layout = shared

    def workspace(self, env: Mapping[str, str]) -> Workspace:
        """A new one, since a case may have written config. Only the plugins are shared."""
        workspace = Workspace(self._workspace.cwd, env)
        workspace.plugins = self._workspace.plugins
        return workspace

    def _folders(self) -> list[Path]:
        scratch = self.scratch
        return [scratch.home, scratch.temporary, scratch.stubs, scratch.notes]

    def _remove_new_entries(self) -> bool:
        """False if something that is kept has changed."""
        found: _Stamps = {}
        pending = list(map(str, self._folders()))
        while pending:
            for entry in list(os.scandir(pending.pop())):
                if entry.path not in self._kept:
                    remove(entry.path)
                    continue
                found[entry.path] = _stamp(entry)
                pending += [entry.path] if entry.is_dir(follow_symlinks=False) else []
        return found == self._kept

    def _fill(self, layout: JSON) -> None:
        scratch = self.scratch
        cwd = scratch.home / layout["cwd"]
        cwd.mkdir(parents=True)
        if layout["marks_repository"]:
            (cwd / ".git").mkdir()
        for source, target in layout["skills"]:
            copy(Path(source), scratch.home / target, layout["left_out"])
        settings = {"lock.directory": str(scratch.temporary)}
        settings |= {f"plugins.prefer.{json.dumps(k)}": v for k, v in layout["prefer"].items()}
        settings |= {f"ai.budget.{name}": limit for name, limit in layout["budget"].items()}
        lines = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items())
        write_files(scratch.home, {".taskp/config.toml": lines})
        write_taskp(scratch)
        workspace = self._workspace = Workspace(cwd, self.env)
        workspace.state_directory.mkdir(parents=True, mode=0o700)
        with suppress(TaskpError):  # The case itself will report it.
            for leaf in find_skill(workspace, layout["name"]).leaves():
                plan_skill(workspace, leaf)
            workspace.config["isolate"]


def copy(source: Path, target: Path, left_out: JSON = ()) -> None:
    """Copy a file or a tree, without `.git` and `.env` files. No link to the original remains."""

    def ignored(folder: str, names: list[str]) -> list[str]:
        paths = {name: os.path.join(folder, name) for name in names}
        real = Path(os.path.realpath(folder))
        return [
            name
            for name, path in paths.items()
            if name in (".git", "__pycache__")
            or path in left_out
            or holds_keys(path)
            or not (os.path.isfile(path) or os.path.isdir(path))
            or (os.path.islink(path) and real.is_relative_to(os.path.realpath(path)))
        ]

    if holds_keys(source):
        raise TaskpError(
            f"{source.name} may contain credentials; give the case its own under `files`"
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source, target, ignore=ignored, copy_function=shutil.copy, dirs_exist_ok=True
        )
    else:
        shutil.copy(source, target)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write a case's `files`. One that starts with `#!` is executable."""
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        remove(path)
        path.write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            path.chmod(0o755)


def _stamp(entry: os.DirEntry[str]) -> tuple[int, ...]:
    status = entry.stat(follow_symlinks=False)
    if entry.is_dir(follow_symlinks=False):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
