"""What a child run's steps read of the stdin that the parent's script pipes or redirects to it.

The script runs again on a resume, and may give the child something else.
"""

from __future__ import annotations

import os
import select
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import blake2b

from taskp import JSON, Run, Workspace
from taskp.process import StdinMark
from taskp_history.fingerprints import text_fingerprint

_CHUNK = 1 << 20


class StepInput:
    """Watches stdin during one step of a child run, without taking anything from it."""

    def __init__(self, run: Run) -> None:
        self._workspace, self._mark = run.workspace, StdinMark()
        self._offset = os.lseek(0, 0, os.SEEK_CUR) if _is_file() else None
        self._piped = _peek() if self._offset is None else None

    def entry(self) -> JSON:
        """Once the step has ended: what it read, or None. With no keys if that is not known."""
        with closing(self._mark):
            if (start := self._offset) is not None:
                end = os.lseek(0, 0, os.SEEK_CUR)
                size = os.fstat(0).st_size
                chunks = (
                    os.pread(0, min(_CHUNK, end - at), at) for at in range(start, end, _CHUNK)
                )
                return self._entry(chunks, max(end - start, 0), is_all=end >= size)
            if self._piped is None or (left := _peek()) is None:
                return None if self._mark.rewind() else {}
            count = len(self._piped) - len(left)
            return self._entry([self._piped[:count]], count, is_all=not left)

    def _entry(self, chunks: Iterable[bytes], count: int, *, is_all: bool) -> JSON:
        if not (count or is_all):
            return None
        return {"bytes": count, "all": is_all, "fingerprint": _fingerprint(self._workspace, chunks)}


def take_again(workspace: Workspace, entry: JSON) -> bool:
    """Take from stdin what a finished step took. Returns whether it is the same."""
    is_same: bool = _fingerprint(workspace, _read(entry["bytes"])) == entry["fingerprint"]
    if not entry["all"]:
        return is_same
    if entry["bytes"]:
        return not sum(map(len, _read(sys.maxsize))) and is_same
    if _is_file():
        return os.lseek(0, 0, os.SEEK_CUR) >= os.fstat(0).st_size
    select.select([0], [], [])
    return _peek() == b""


def _is_file() -> bool:
    return stat.S_ISREG(os.fstat(0).st_mode)


def _read(count: int) -> Iterator[bytes]:
    while count and (chunk := os.read(0, min(count, _CHUNK))):
        count -= len(chunk)
        yield chunk


def _fingerprint(workspace: Workspace, chunks: Iterable[bytes]) -> str:
    whole = blake2b()
    for chunk in chunks:
        whole.update(chunk)
    return text_fingerprint(workspace, whole.hexdigest())


def _peek() -> bytes | None:
    """All that the pipe will ever give. None if a writer is left, or if it cannot be looked at."""
    poll = select.poll()
    poll.register(0)
    if sys.platform != "linux" or not any(found & select.POLLHUP for _, found in poll.poll(0)):
        return None
    from ctypes import CDLL, c_size_t
    from fcntl import F_GETPIPE_SZ, fcntl

    reader, writer = os.pipe()
    try:
        size = fcntl(0, F_GETPIPE_SZ)
        if size > fcntl(writer, F_GETPIPE_SZ):
            return None
        count = CDLL(None).tee(0, writer, c_size_t(size), 0)
        return os.read(reader, count) if count >= 0 else None
    finally:
        os.close(reader)
        os.close(writer)
