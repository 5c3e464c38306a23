"""What the application shows, one at a time."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from taskp_tui.text import Line

if TYPE_CHECKING:
    from prompt_toolkit.buffer import Buffer

Keys: TypeAlias = Mapping[str, Callable[[], object]]
"""What each key does, by its prompt-toolkit name."""

ALT_ENTER = "alt-enter"
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Screen:
    """Draws the whole terminal, and says what the keys do."""

    @property
    def buffer(self) -> Buffer | None:
        """The text that the keys which it leaves alone edit."""
        return None

    @property
    def is_moving(self) -> bool:
        """Whether it changes by itself, and so needs drawing many times a second."""
        return False

    def keys(self) -> Keys:
        """What the keys do at this moment."""
        raise NotImplementedError

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """Its rows. `text.CURSOR` among them places the cursor."""
        raise NotImplementedError


def spinner() -> str:
    """The present frame of a sign of life."""
    return _SPINNER[int(time.monotonic() * 10) % len(_SPINNER)]
