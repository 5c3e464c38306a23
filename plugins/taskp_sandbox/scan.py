"""Finding the guarded files inside writable folders."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskp_sandbox.places import EXECUTED_LATER, KEY_FILE
from taskp_sandbox.policy import Denial

FOLDER_LIMIT = 3000
"""How many folders are searched, nearest to the top first."""
_NOT_SEARCHED = frozenset(
    (".git", "node_modules", "site-packages", "__pycache__", ".venv", ".tox", "target")
)
# A folder can change twice within one tick of the file system's clock.
_SETTLED_NS = 50_000_000


class Found(NamedTuple):
    """Guarded paths, with no link resolved."""

    secret: list[str]
    """Not to be read."""
    protected: list[str]
    """Not to be changed."""
    folders: list[str]
    """Folders that are still to be searched."""


class Scanner:
    """Searches folders, and on later calls reads only those that have changed."""

    def __init__(self, denials: Sequence[Denial]) -> None:
        self._denials = denials
        self._known: dict[str, tuple[int, Found]] = {}

    def scan(self, roots: Iterable[Path]) -> Found:
        """What is guarded below `roots` now."""
        secret: list[str] = []
        protected: list[str] = []
        pending = deque(map(str, roots))
        for _ in range(FOLDER_LIMIT):
            if not pending:
                break
            with suppress(OSError):
                found = self._list(pending.popleft())
                secret += found.secret
                protected += found.protected
                pending += found.folders
        return Found(secret, protected, list(pending))

    def _list(self, folder: str) -> Found:
        changed = os.stat(folder).st_ctime_ns
        if (known := self._known.get(folder)) and known[0] == changed:
            return known[1]
        is_settled = time.time_ns() - changed > _SETTLED_NS
        found = Found([], [], [])
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name.casefold()
                denied = [denial.reading for denial in self._denials if denial.matches(entry.path)]
                if any(denied) or ("env" in name and KEY_FILE.fullmatch(name) and entry.is_file()):
                    found.secret.append(entry.path)
                if name in EXECUTED_LATER or False in denied:
                    found.protected.append(entry.path)
                if entry.is_dir(follow_symlinks=False) and name not in _NOT_SEARCHED:
                    found.folders.append(entry.path)
        if is_settled:
            self._known[folder] = changed, found
        return found
