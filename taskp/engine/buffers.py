"""Keeping the end of a stream, or both of its ends, in bounded memory."""

from __future__ import annotations

from collections import deque
from threading import Lock

from taskp.engine.masking import Secrets


class Tail:
    """The last `limit` bytes of what was added."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        """How many bytes are kept."""
        self.total = 0
        """How many bytes were added."""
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


class Excerpt:
    """The first `start` and last `end` bytes of a stream, masked first so no cut halves a secret.

    `gap` is put between the two if anything was dropped, formatted with the number of bytes.
    """

    def __init__(self, secrets: Secrets, *, start: int, end: int, gap: str) -> None:
        self._secrets, self._limit, self._gap = secrets, start, gap
        self._mask = secrets.stream()
        self._start = b""
        self._end = Tail(end)

    def add(self, data: bytes) -> None:
        """Append bytes."""
        self._keep(self._mask.feed(data))

    def text(self) -> str:
        """What is kept, once the stream has ended."""
        self._keep(self._mask.flush())
        return self.so_far()

    def so_far(self) -> str:
        """What is kept while the stream continues, less anything that may be half a secret."""
        dropped = self._end.total - self._end.limit
        gap = f"\n{self._gap.format(dropped)}\n" if dropped > 0 else ""
        kept = self._start + gap.encode() + self._end.bytes()
        # Something in it may have turned out to be secret since it came.
        return self._secrets.mask(kept.decode(errors="replace"))

    def _keep(self, data: bytes) -> None:
        room = self._limit - len(self._start)
        self._start += data[:room]
        if len(data) > room:
            self._end.add(data[room:])


def truncate_middle(text: str, limit: int, gap: str) -> str:
    """The first and last `limit / 2` characters of a longer text.

    `gap` is put on a line between them, formatted with the number of characters dropped.
    """
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n{gap.format(len(text) - 2 * half)}\n{text[-half:]}"
