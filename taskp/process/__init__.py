"""The one process runner, which steps, hooks and tools use.

It installs no signal handler and shares nothing but idle threads, so runs can share a process.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.process.cancel import Cancel
from taskp.process.runner import Exit, run_process
from taskp.process.streams import Streams
from taskp.process.tty.terminal import Terminal

__all__ = ["Cancel", "Exit", "StdinMark", "Streams", "Terminal", "run_process"]

if TYPE_CHECKING:
    from taskp.process.stdin import StdinMark
else:

    def __getattr__(name: str) -> object:
        if name != "StdinMark":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from taskp.process.stdin import StdinMark

        return StdinMark
