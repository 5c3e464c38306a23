"""The scratch folder in which one worker runs its cases, one after another."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from taskp import JSON, Workspace
from taskp_skill_tests import VARIABLE


class Scratch:
    """Its parts. They are files, so that every process of a case can reach them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home"
        self.project = self.home / "project"
        self.temporary = root / "tmp"
        self.stubs = root / "stubs"
        self.notes = root / "notes"
        """What the stubs, the model and the runs of the current attempt have noted."""

    def note(self, topic: str, data: JSON) -> None:
        """Add an entry. Each is one write, so those of several processes do not mix."""
        with open(self.notes / topic, "ab", buffering=0) as file:
            file.write(f"{json.dumps(data)}\n".encode())

    def noted(self, topic: str) -> list[JSON]:
        """The entries so far."""
        return [json.loads(line) for line in self.read(topic).splitlines()]

    def read(self, topic: str) -> bytes:
        """The content of one file of notes."""
        try:
            return (self.notes / topic).read_bytes()
        except FileNotFoundError:
            return b""

    def claim(self, name: str) -> bool:
        """True for the first process that asks with this name."""
        try:
            (self.notes / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


_at = cache(lambda root: Scratch(Path(root)))


def scratch_of(workspace: Workspace) -> Scratch:
    """The folder of the case that the workspace belongs to."""
    return _at(workspace.env[VARIABLE])


def remove(path: str | Path) -> None:
    """Delete a file or a tree, also one that a test has made read-only."""
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        os.chmod(path, 0o700)
        for entry in walk(path):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry, 0o700)
        shutil.rmtree(path)


def walk(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Everything below a folder, each folder before its content. Links are not followed."""
    for entry in list(os.scandir(folder)):
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path)
