"""Output that is not a run's own stdout, such as stderr or a hook's output."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.engine.masking import MaskedStream
from taskp.events import Output

if TYPE_CHECKING:
    from taskp.engine.context import Run


class SideOutput:
    """Passes bytes on as stderr events, masked. Call `flush` when the stream has ended."""

    def __init__(self, run: Run, step: int | None, mask: MaskedStream) -> None:
        self._run, self._step, self._mask = run, step, mask

    def __call__(self, data: bytes) -> None:
        self._emit(self._mask.feed(data))

    def flush(self) -> None:
        self._emit(self._mask.flush())

    def _emit(self, data: bytes) -> None:
        if data:
            self._run.emit(Output(self._run, self._step, "stderr", data))
