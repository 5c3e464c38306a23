"""Noticing that a command changed a file which the back end could not protect."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# What `git init`, `git clone` and `git worktree add` write. None of it runs a program.
_INERT_LINE = (
    r'\s*(\[(core|(remote|branch) "[^"]*")\]|\.\./\.\.|(repositoryformatversion|filemode|bare'
    r"|logallrefupdates|ignorecase|precomposeunicode|symlinks|url|fetch|remote|merge) = \S*)?"
)
_LONGEST_CONFIG = 10_000


class Tripwire:
    """The state of some files and folders before a command.

    Of those in `enforced`, only that they are still in place is checked. The command cannot have
    changed them, though the user may have.
    """

    def __init__(self, paths: Iterable[str], enforced: Collection[str]) -> None:
        self._enforced = enforced
        self._before = {path: dict(self._stamps(path)) for path in paths}

    def changes(self, paths: Iterable[str]) -> list[str]:
        """The files that were changed or removed since, or created at or below any of `paths`."""
        changed: set[str] = set()
        for path in {*self._before, *paths}:
            before, after = self._before.get(path, {}), dict(self._stamps(path))
            changed.update(file for file in before if before[file] != after.get(file))
            changed.update(file for file in after if file not in before and not _is_inert(file))
        return sorted(changed)

    def _stamps(self, path: str) -> Iterator[tuple[str, tuple[int, ...]]]:
        try:
            status = os.lstat(path)
            if path in self._enforced:
                yield path, (status.st_ino,) if stat.S_ISDIR(status.st_mode) else ()
            elif stat.S_ISREG(status.st_mode) and path.endswith("/config"):
                # git replaces its config with an equal one, as when it deletes a branch.
                yield path, (status.st_nlink, hash(Path(path).read_bytes()))
            elif not stat.S_ISDIR(status.st_mode):
                yield path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            elif not path.endswith("/.claude/worktrees"):  # Those are ordinary checkouts.
                for name in os.listdir(path):
                    yield from self._stamps(f"{path}/{name}")
        except PermissionError:
            yield path, ()
        except OSError:
            return


def _is_inert(file: str) -> bool:
    """Whether a new file is one that git writes into every new repository."""
    if "/.git/" not in file or not stat.S_ISREG(os.lstat(file).st_mode):
        return False
    if file.endswith(("/config", "/commondir")) and os.path.getsize(file) < _LONGEST_CONFIG:
        with suppress(OSError, ValueError):
            lines = Path(file).read_text().split("\n")
            is_in_place = file.endswith("/config") or "/worktrees/" in file
            return is_in_place and all(re.fullmatch(_INERT_LINE, line) for line in lines)
    return file.endswith(".sample")
