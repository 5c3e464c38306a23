"""Text that scrolls. Only what is on the screen is ever parsed or wrapped."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from threading import RLock
from typing import TypeAlias

from taskp.cli import harmless, settled_length
from taskp_tui.escapes import output_line
from taskp_tui.screen import Keys
from taskp_tui.text import Line, padded, wrap

LINE_LIMIT = 50_000
CHARACTER_LIMIT = 5_000_000
WRAPPED_LIMIT = 500


class Prose:
    """Markdown that may still be growing. A finished block is rendered once for each width."""

    def __init__(self) -> None:
        self.is_open = True
        self._pieces: list[str] = []
        self._width = self._settled = self._rendered = 0
        self._done: list[Line] = []
        self._rows: list[Line] = []
        self._rest_until = 0.0

    def add(self, text: str) -> None:
        """Take more text. Any thread may call this."""
        self._pieces.append(harmless(text.replace("\r", "")))

    def rows(self, width: int) -> Sequence[Line]:
        """The text so far."""
        from taskp_tui.markdown import render

        began, count = time.monotonic(), len(self._pieces)
        if width != self._width:
            self._width, self._settled, self._done = width, 0, []
        elif count == self._rendered or (self.is_open and began < self._rest_until):
            return self._rows
        text = "".join(self._pieces[:count])[self._settled :]
        if length := settled_length(text):
            self._done += [*render(text[:length], width), ()]
            self._settled += length
        self._rows, self._rendered = [*self._done, *render(text[length:], width)], count
        # One huge block must leave time for the keyboard.
        self._rest_until = began + 4 * (time.monotonic() - began)
        return self._rows


Item: TypeAlias = "str | Line | Prose"
"""A line of raw output, a styled line, or Markdown."""


class Pager:
    """A window on a list of items that another thread may be adding to.

    With `follows` it keeps to the end unless scrolled away.
    """

    def __init__(self, items: Iterable[Item] = (), *, follows: bool = False) -> None:
        self.lock = RLock()
        self.items: list[Item] = list(items)
        self.dropped = 0
        """How many items were let go of, to bound the memory."""
        self._follows = follows
        self._top: tuple[int, int] | None = None if follows else (0, 0)
        """The first item shown, counting those dropped, and its first row. None: the end."""
        self._width, self._height = 80, 1
        self._characters = 0
        self._wrapped: dict[tuple[int, int], tuple[Item, list[Line]]] = {}

    @property
    def end(self) -> int:
        """The position that the next item will have."""
        return self.dropped + len(self.items)

    def add_output(self, lines: Sequence[str]) -> None:
        """Add raw lines, and let the oldest items go when there are too many."""
        with self.lock:
            self.items += lines
            self._characters += sum(map(len, lines))
            while len(self.items) > LINE_LIMIT or self._characters > CHARACTER_LIMIT:
                count = len(self.items) // 10 + 1
                self._characters -= sum(len(i) for i in self.items[:count] if type(i) is str)
                del self.items[:count]
                self.dropped += count

    def retract(self) -> None:
        """Take back the last line of output, which is about to grow."""
        if isinstance(line := self.items.pop(), str):
            self._characters -= len(line)

    def show(self, position: int | None) -> None:
        """Put an item at the top; None follows the end."""
        self._top = None if position is None else (position, 0)

    def scroll(self, rows: int) -> None:
        """Move down by `rows`, or up."""
        with self.lock:
            top = self._moved(self._first(), rows)
            self._top = None if self._follows and top >= self._last_page() else top

    def page_keys(self) -> Keys:
        """The keys that scroll it while others go to a field."""
        return {
            "pageup": lambda: self.scroll(-max(self._height - 1, 1)),
            "pagedown": lambda: self.scroll(max(self._height - 1, 1)),
            "s-up": lambda: self.scroll(-1),
            "s-down": lambda: self.scroll(1),
        }

    def keys(self) -> Keys:
        """The keys that scroll it when it has the keyboard to itself."""
        pages = self.page_keys()
        return {
            **pages,
            **dict.fromkeys(("up", "k"), pages["s-up"]),
            **dict.fromkeys(("down", "j"), pages["s-down"]),
            **dict.fromkeys(("home", "g"), lambda: self.show(0)),
            **dict.fromkeys(("end", "G"), lambda: self.show(None)),
            " ": pages["pagedown"],
        }

    def height_wanted(self, width: int, limit: int) -> int:
        """The rows that it would fill, up to `limit`."""
        self._width = width
        return min(sum(len(self._rows(at)) for at in range(min(self.end, limit))), limit)

    def draw(self, width: int, height: int) -> list[Line]:
        """Exactly `height` rows."""
        with self.lock:
            self._width, self._height = width, height
            at, skip = self._first()
            rows: list[Line] = []
            while len(rows) < height and at < self.end:
                rows += self._rows(at)[skip : skip + height]
                at, skip = at + 1, 0
            return padded(rows, height)

    def remainder(self) -> str:
        """A note that there is more below what was drawn, or nothing."""
        with self.lock:
            return "↓ more" if self._first() < self._last_page() else ""

    def _rows(self, position: int) -> Sequence[Line]:
        if position >= self.end:
            return ()
        item = self.items[position - self.dropped]
        if isinstance(item, Prose):
            return item.rows(self._width)
        if (known := self._wrapped.get(key := (position, self._width))) and known[0] is item:
            return known[1]
        if len(self._wrapped) > WRAPPED_LIMIT:
            self._wrapped.clear()
        if isinstance(item, str):
            rows = wrap(output_line(item), self._width, words=False)
        else:
            rows = wrap(item, self._width)
        self._wrapped[key] = item, rows
        return rows

    def _first(self) -> tuple[int, int]:
        last = self._last_page()
        return last if self._top is None else min(max(self._top, (self.dropped, 0)), last)

    def _last_page(self) -> tuple[int, int]:
        return self._moved((self.end, 0), -self._height)

    def _moved(self, start: tuple[int, int], rows: int) -> tuple[int, int]:
        at, row = start[0], start[1] + rows
        while row < 0 and at > self.dropped:
            at -= 1
            row += len(self._rows(at))
        while at < self.end and row >= (count := len(self._rows(at))):
            at, row = at + 1, row - count
        return at, max(row, 0)
