"""Where screens meet prompt-toolkit: one control that fills the terminal, and the keys."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.filters import Condition
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import BufferControl, UIContent

from taskp_tui.screen import ALT_ENTER, Keys, Screen
from taskp_tui.text import CURSOR, clip

_KEYS = (
    *("up", "down", "left", "right", "s-up", "s-down", "pageup", "pagedown", "home", "end"),
    *("escape", "tab", "s-tab"),
    *(f"c-{letter}" for letter in "cdknoprtz"),
    *" eGgjkNnqrtYy",
)


class Canvas(BufferControl):
    """Shows the current screen. Being a BufferControl gives its text the editing keys."""

    def __init__(self, current: Callable[[], Screen]) -> None:
        self._current = current
        super().__init__(Buffer(read_only=True))

    @property
    def buffer(self) -> Buffer:
        return self._current().buffer or self._idle

    @buffer.setter
    def buffer(self, idle: Buffer) -> None:
        self._idle = idle

    def create_content(self, width: int, height: int, preview_search: bool = False) -> UIContent:
        lines = [clip(line, width) for line in self._current().draw(width, height)[:height]]
        cursor = None
        for row, line in enumerate(lines):
            if CURSOR in line:
                cursor = Point(sum(len(text) for _, text in line[: line.index(CURSOR)]), row)
        return UIContent(
            lambda row: [*lines[row]], len(lines), cursor, show_cursor=cursor is not None
        )


class Typing(Vt100Input):
    """Reads keys, and leaves the terminal's modes to `Keyboard`."""

    def raw_mode(self) -> AbstractContextManager[None]:
        return nullcontext()

    def cooked_mode(self) -> AbstractContextManager[None]:
        return nullcontext()


def key_bindings(current: Callable[[], Keys]) -> KeyBindings:
    """Bindings that look up what a key does when it is pressed."""
    bindings = KeyBindings()

    def bind(name: str, *keys: str) -> None:
        @bindings.add(*keys, filter=Condition(lambda: name in current()))
        def _(event: object) -> None:
            # A run's thread may have changed the keys since the filter saw them.
            if action := current().get(name):
                action()

    for name in _KEYS:
        bind(name, name)
    # In our modes, Enter may arrive as a line feed.
    for enter in ("c-m", "c-j"):
        bind("enter", enter)
        bind(ALT_ENTER, "escape", enter)
    return bindings
