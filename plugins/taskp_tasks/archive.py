"""The folder of finished tasks."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from taskp import TaskpError
from taskp_tasks.checklist import outline
from taskp_tasks.language import Words
from taskp_tasks.records import Archived
from taskp_tasks.storage import BOM, line_end, read_exactly, save

SUFFIX = "_task.md"


def store(folder: Path, content: bytes, _: Words) -> Path:
    """Write a task under a new name. It is bytes, so that even an unreadable task is kept."""
    from datetime import datetime

    from taskp_tasks.template import iso_time

    now = datetime.now()
    stem = f"{now:%Y-%m-%d_%H-%M-%S}-{now.microsecond // 1000:03}"
    paths = (folder / f"{stem}{f'-{clash}' if clash else ''}{SUFFIX}" for clash in count())
    path = next(path for path in paths if not os.path.lexists(path))
    header = f"<!-- Archived: {iso_time(now)} -->" + 2 * line_end(content.decode("latin-1"))
    save(path, header.encode() + content.removeprefix(BOM.encode()), _)
    return path


def entries(folders: Sequence[Path]) -> list[tuple[str, Path]]:
    """The name and folder of every archived task, without opening any."""
    found: list[tuple[str, Path]] = []
    for folder in folders:
        with suppress(FileNotFoundError, NotADirectoryError):
            found += [(name, folder) for name in os.listdir(folder) if name.endswith(SUFFIX)]
    return found


def newest(folders: Sequence[Path], limit: int) -> list[Archived]:
    """The tasks archived last, the newest first."""
    # Without the suffix, a name that gave way in a clash sorts after the one that it met.
    ordered = sorted(entries(folders), key=lambda entry: entry[0][: -len(SUFFIX)], reverse=True)
    return [_describe(folder / name) for name, folder in ordered[:limit]]


def _describe(path: Path) -> Archived:
    title, status = "", path.lstat()
    with suppress(TaskpError):
        # claude-task leaves a BOM where it was, below its own header.
        title = "" if path.is_symlink() else outline(read_exactly(path).replace(BOM, "")).title
    date = path.name[:10]
    if not date.replace("-", "").isdigit():
        date = time.strftime("%Y-%m-%d", time.localtime(status.st_mtime))
    return Archived(title, date, path, status.st_size)
