"""Finding the files that patterns name, with one `stat` for each."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from functools import cache
from itertools import product
from pathlib import Path
from stat import S_ISDIR

from taskp import Parts

Signature = tuple[int, int, int, int, int]
"""A file's mode, change time, modification time, size and inode."""

_ANY_DEPTH = "**"
_UNSEARCHED = frozenset({".git", ".hg", ".jj", ".svn"})
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Pattern:
    """A glob with `**`, `{a,b}` and a leading `!`. A value in it stands for itself."""

    def __init__(self, parts: Parts) -> None:
        self.text = "".join(part if isinstance(part, str) else part.text for part in parts)
        self.excludes = bool(parts) and isinstance(parts[0], str) and parts[0].startswith("!")
        choices = [
            _alternatives(part)
            if isinstance(part, str)
            else [re.sub(r"[*?[]", r"[\g<0>]", part.text)]
            for part in parts
        ]
        globs = ("".join(choice)[self.excludes :] for choice in product(*choices))
        self.globs = [os.path.expanduser(glob) for glob in globs if glob]


def find_files(root: Path, patterns: Sequence[Pattern]) -> tuple[dict[str, Signature], list[str]]:
    """The files by path, and the patterns that match nothing. Raises OSError.

    A folder stands for itself and everything in it.
    """
    files: dict[str, Signature] = {}
    unmatched = []
    for pattern in sorted(patterns, key=lambda pattern: pattern.excludes):
        search = _Search(root)
        for glob in pattern.globs:
            names = [name for name in glob.split("/") if name not in ("", ".")]
            search.visit("/" if glob.startswith("/") else "", names, frozenset())
        if pattern.excludes:
            for path in search.found:
                files.pop(path, None)
        elif search.found:
            files |= search.found
        elif pattern.globs:
            unmatched.append(pattern.text)
    return files, unmatched


class _Search:
    def __init__(self, root: Path) -> None:
        self.found: dict[str, Signature] = {}
        self._root = str(root)
        self._prefix = os.path.join(root, "")

    def visit(self, path: str, names: Sequence[str], above: frozenset[tuple[int, int]]) -> None:
        """Follow `names` from `path`. `above` are the folders on the way, against link cycles."""
        while names and not re.search(r"[*?[]", names[0]):
            path, names = os.path.join(path, names[0]), names[1:]
        whole = os.path.join(self._root, path)
        path = whole.removeprefix(self._prefix)
        try:
            status = os.stat(whole)
        except OSError as error:
            if error.errno in _ABSENT:
                return
            raise
        if not S_ISDIR(status.st_mode):
            if not names:
                self.found[path] = _signature(status)
        elif (identity := (status.st_dev, status.st_ino)) not in above:
            if not names:
                self.found[path or "."] = status.st_mode, 0, 0, 0, 0
            self._list(whole, os.path.join(path, ""), names or [_ANY_DEPTH], above | {identity})

    def _list(
        self, folder: str, prefix: str, names: Sequence[str], above: frozenset[tuple[int, int]]
    ) -> None:
        is_deep = names[0] == _ANY_DEPTH
        first = next((at for at, name in enumerate(names) if name != _ANY_DEPTH), len(names))
        name, *rest = names[first:] or ["*"]
        matches, found = _matcher(name), self.found
        folders = []
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for entry in os.scandir(descriptor):
                try:
                    if entry.is_dir():
                        folders.append(entry.name)
                    elif not rest and matches(entry.name):
                        found[prefix + entry.name] = _signature(entry.stat())
                except OSError as error:
                    if error.errno not in _ABSENT:
                        raise
        finally:
            os.close(descriptor)
        for each in folders:
            if each in _UNSEARCHED:
                continue
            is_match = matches(each)
            if is_match:
                self.visit(prefix + each, rest, above)
            if is_deep and (rest or not is_match):
                self.visit(prefix + each, names, above)


def _signature(status: os.stat_result) -> Signature:
    return status.st_mode, status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


@cache
def _matcher(name: str) -> Callable[[str], object]:
    """It also matches its own text, for folders such as `[id]`."""
    return re.compile(rf"{translate(name)}|{re.escape(name)}\Z").match


def _alternatives(text: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", text):
        for choice in braces[1].split(","):
            yield from _alternatives(text[: braces.start()] + choice + text[braces.end() :])
    else:
        yield text
