"""Ending the process the way that a signal would have."""

from __future__ import annotations

import os
import signal
import sys
from typing import NoReturn


def end_by_signal(number: int, *, whole_group: bool = False) -> NoReturn:
    """Die of a signal, so that a calling shell's loop stops too."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(0 if whole_group else os.getpid(), number)
    sys.exit(128 + number)
