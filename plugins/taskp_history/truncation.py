"""Keeping the start and the end of a step's output, and nothing of the middle."""

from __future__ import annotations

import os
from collections.abc import Iterator

from taskp import JSON, Secrets, Tail, truncate_middle
from taskp.events import Output

HEAD_LIMIT = 16_000
TAIL_LIMIT = 32_000
LINE_COST = 64
"""About what an entry takes besides its text. It counts, or a byte at a time would pass the cap."""
MESSAGE_TEXT_LIMIT = 32_000


class OutputWindow:
    """One step's output. The start is recorded as it comes, the end when the step is over."""

    def __init__(self, step: int | None, secrets: Secrets, room: int) -> None:
        self._step = step
        self._room = min(room, HEAD_LIMIT)
        self._tail = Tail(TAIL_LIMIT)
        self._mask = secrets.stream()

    def add(self, event: Output) -> Iterator[JSON]:
        """The entries to record now."""
        # Masked before it is cut, or half a secret could stay.
        data = self._mask.feed(event.data) if event.stream == "stdout" else event.data
        if data and self._room > 0:
            head, data = data[: self._room], data[self._room :]
            self._room -= len(head) + LINE_COST
            yield self._entry(head)
        if data:
            self._tail.add(data)

    def end(self, *, keep_tail: bool) -> Iterator[JSON]:
        """The entries that are still owed."""
        self._tail.add(self._mask.flush())
        tail = self._tail.bytes() if keep_tail else b""
        if dropped := self._tail.total - len(tail):
            yield {"type": "gap", "step": self._step, "bytes": dropped}
        if tail:
            yield self._entry(tail)

    def _entry(self, data: bytes) -> JSON:
        return {"type": "output", "step": self._step, "text": os.fsdecode(data)}


def truncate_message(message: JSON) -> JSON:
    """A model's message without the middle of any long text, such as an image."""
    if isinstance(message, dict):
        return {key: truncate_message(part) for key, part in message.items()}
    if isinstance(message, list | tuple):
        return [truncate_message(part) for part in message]
    if isinstance(message, str):
        return truncate_middle(message, MESSAGE_TEXT_LIMIT, "[{} characters were not kept]")
    return message
