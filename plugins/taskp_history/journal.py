"""A record's file: one JSON object a line, locked for as long as its run is active.

The lock is the kernel's, so it ends with its process however that ends. A record that has neither
a lock nor a last line that ends it belongs to a run that was killed.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from taskp import JSON
from taskp.files import lock, make_private_directory

# Whoever lists runs takes the lock for a moment, and must not pass for a second resume.
LOCK_PATIENCE_SECONDS = 0.5

_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


class Journal:
    """The writing end of a record. Its methods raise OSError."""

    def __init__(self, path: str, descriptor: int = -1) -> None:
        self.path = path
        self._descriptor = descriptor
        self._is_durable = self._has_durable_name = False

    @classmethod
    def take(cls, path: str) -> Journal | None:
        """Lock a record that exists. None if another process has it, or has just had it."""
        try:
            journal = cls(path, os.open(path, os.O_WRONLY | os.O_APPEND))
        except FileNotFoundError:
            return None
        if lock(journal._descriptor, seconds=LOCK_PATIENCE_SECONDS):
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(journal._descriptor), os.stat(path)):
                    return journal
        journal.close()
        return None

    @classmethod
    def extend(cls, path: str) -> Journal:
        """Open a file that needs no lock, to add to it. It is created if it is missing."""
        journal = cls(path, os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600))
        if journal.size:
            journal.drop_partial_line()
        return journal

    def write(self, entries: Iterable[JSON]) -> None:
        """Make these the whole record."""
        self.write_lines(encode_lines(entries))

    def write_lines(self, lines: bytes) -> None:
        """Make these the whole record, in one move, so that nobody sees it empty or unlocked."""
        draft = f"{os.path.splitext(self.path)[0]}.draft"
        make_private_directory(Path(os.path.dirname(draft)))
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC
        fresh = Journal(draft, os.open(draft, flags, 0o600))
        try:
            lock(fresh._descriptor)
            fresh._add(lines)
            if self._is_durable:
                os.fsync(fresh._descriptor)
            fresh.move(self.path)
        except BaseException:
            fresh.discard()
            raise
        self.close()
        self._descriptor, self._has_durable_name = fresh._descriptor, False

    def append(self, *entries: JSON) -> None:
        """Add lines. They outlive the process as soon as this returns."""
        self._add(encode_lines(entries))

    def _add(self, lines: bytes) -> None:
        rest = memoryview(lines)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]

    def flush(self) -> None:
        """Wait until the lines so far would survive a power cut."""
        os.fsync(self._descriptor)
        if not self._has_durable_name:
            folder = os.open(os.path.dirname(self.path), os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        self._is_durable = self._has_durable_name = True

    def drop_partial_line(self) -> None:
        """Remove a last line that a kill or a full disk cut short."""
        os.ftruncate(self._descriptor, Path(self.path).read_bytes().rfind(b"\n") + 1)

    def move(self, path: str) -> None:
        """Rename it."""
        os.replace(self.path, path)
        self.path = path

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return os.fstat(self._descriptor).st_size

    def discard(self) -> None:
        """Delete it, if that can be done."""
        with suppress(OSError):
            os.unlink(self.path)
        self.close()

    def close(self) -> None:
        """Release the lock."""
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            with suppress(OSError):
                os.close(descriptor)


def encode_lines(entries: Iterable[JSON]) -> bytes:
    """The entries as they are stored."""
    return "".join(f"{_encode(entry)}\n" for entry in entries).encode()


def replace_lines(lines: bytes, needles: Iterable[bytes], change: Callable[[JSON], JSON]) -> bytes:
    """The whole `lines`, with `change` applied to the entry of each that contains a needle."""
    found: dict[int, int] = {}
    for needle in needles:
        end = 0
        while (at := lines.find(needle, end)) >= 0 and (end := lines.find(b"\n", at) + 1):
            found[lines.rfind(b"\n", 0, at) + 1] = end
    parts, done = [], 0
    for start, end in sorted(found.items()):
        parts += [lines[done:start], encode_lines([change(json.loads(lines[start:end]))])]
        done = end
    return b"".join([*parts, lines[done:]])


def read_entries(file: BinaryIO) -> Iterator[JSON]:
    """The whole lines of a record. A kill may have cut the last one short. Raises ValueError."""
    return (json.loads(line) for line in file if line.endswith(b"\n"))


def is_held(file: BinaryIO) -> bool:
    """Whether a record's run is active. If not, none can start until `file` is closed."""
    return not lock(file.fileno(), shared=True)
