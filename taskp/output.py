"""Keeping the end of a stream in bounded memory."""

from __future__ import annotations

from collections import deque
from threading import Lock


class Tail:
    """The last `limit` bytes of what was added."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.total = 0
        self._chunks: deque[bytes] = deque()
        self._size = 0
        self._lock = Lock()

    def add(self, data: bytes) -> None:
        """Append bytes."""
        with self._lock:
            self.total += len(data)
            self._chunks.append(data)
            self._size += len(data)
            while self._chunks and self._size - len(self._chunks[0]) >= self.limit:
                self._size -= len(self._chunks.popleft())

    @property
    def truncated(self) -> bool:
        """Whether anything was dropped."""
        return self.total > self.limit

    def bytes(self) -> bytes:
        """What is kept."""
        with self._lock:
            return b"".join(self._chunks)[max(0, self._size - self.limit) :]

    def text(self) -> str:
        """What is kept, with bytes that are not UTF-8 replaced."""
        return self.bytes().decode(errors="replace")
