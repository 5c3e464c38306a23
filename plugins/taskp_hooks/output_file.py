"""The private file from which hooks read the steps' output."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from shutil import rmtree
from typing import BinaryIO

from taskp.files import locked_directory

PREFIX = "taskp-output-"
# A folder that is younger may belong to a run that has not locked it yet.
SETTLED_SECONDS = 60


@contextmanager
def output_file(env: Mapping[str, str]) -> Iterator[BinaryIO]:
    """A new file in a folder of its own. Both go when the block ends."""
    root = env["TMPDIR"] if os.path.isdir(env.get("TMPDIR", "")) else tempfile.gettempdir()
    _sweep(root)
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, dir=root, ignore_cleanup_errors=True) as folder,
        locked_directory(Path(folder), BlockingIOError()),
        open(os.path.join(folder, "output.txt"), "xb", buffering=0, opener=_private) as file,
    ):
        yield file


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@cache
def _sweep(root: str) -> None:
    """Remove the folders of this user's killed runs, which nobody holds locked any more."""
    for folder in Path(root).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            is_ours = status.st_uid == os.getuid() and folder.is_dir()
            if is_ours and status.st_mtime < time.time() - SETTLED_SECONDS:
                with locked_directory(folder, BlockingIOError(), seconds=0):
                    rmtree(folder)
