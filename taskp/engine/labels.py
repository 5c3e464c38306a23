"""Output of work that runs in parallel: whole lines, each with the name of its source."""

from __future__ import annotations

from collections.abc import Callable

LINE_LIMIT = 1 << 20


class LabelledLines:
    """Passes on whole lines, each after `[label] `. Call `flush` when the stream has ended.

    A line is held until it ends, or until it is longer than 1 MiB.
    """

    def __init__(self, label: str, write: Callable[[bytes], object]) -> None:
        self._prefix = f"[{label}] ".encode(errors="replace")
        self._write = write
        self._held = bytearray()

    def __call__(self, data: bytes) -> None:
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            self._held += lines
            self._send()
        self._held += rest
        if len(self._held) > LINE_LIMIT:
            self._send()

    def flush(self) -> None:
        """Pass on an unfinished last line, with a newline."""
        if self._held:
            self._send()

    def _send(self) -> None:
        lines, self._held = self._held, bytearray()
        self._write(self._prefix + lines.replace(b"\n", b"\n" + self._prefix) + b"\n")
