"""Output that is not a run's own stdout, such as stderr or a hook's output."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from taskp.engine.buffers import Tail
from taskp.engine.labels import LabelledLines
from taskp.engine.masking import MaskedStream
from taskp.events import Output

if TYPE_CHECKING:
    from taskp.engine.context import Run

TAIL_BYTES = 32_000


class SideOutput:
    """Passes bytes on as stderr events, masked. Call `flush` when the stream has ended."""

    def __init__(self, run: Run, step: int | None, mask: MaskedStream) -> None:
        self._run, self._step, self._mask = run, step, mask
        label = None if step is None else run.steps[step].label
        self._lines = LabelledLines(label, self._emit) if label else None
        self.tail = Tail(TAIL_BYTES)
        self._write: Callable[[bytes], None] = self._lines or self._emit

    def __call__(self, data: bytes) -> None:
        self._write(self._mask.feed(data))

    def flush(self) -> None:
        self._write(self._mask.flush())
        if self._lines:
            self._lines.flush()

    def _emit(self, data: bytes) -> None:
        if data:
            self.tail.add(data)
            self._run.emit(Output(self._run, self._step, "stderr", data))
