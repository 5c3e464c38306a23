"""Screens with nothing to fill in: a text to read, and a wait."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from taskp_tui.pager import Pager
from taskp_tui.screen import Keys, Screen, spinner
from taskp_tui.text import ACCENT, BOLD, Line, clip, indented, key_help, one_line, padded, rule


class Page(Screen):
    """A plan or an error. With `run`, Enter calls that."""

    def __init__(
        self,
        title: str,
        lines: Sequence[Line],
        back: Callable[[], object],
        run: Callable[[], object] | None = None,
    ) -> None:
        self._title, self._pager, self._back, self._run = one_line(title), Pager(lines), back, run

    def keys(self) -> Keys:
        leaving = dict.fromkeys(("escape", "q", "c-c", "c-t"), self._back)
        return {**self._pager.keys(), **leaving, "enter": self._run or self._back}

    def draw(self, width: int, height: int) -> Sequence[Line]:
        body = indented(self._pager.draw(width - 2, height - 4))
        keys = [*([("Enter", "run")] if self._run else []), ("↑↓", "scroll"), ("Esc", "back")]
        return [
            clip([(BOLD, f" {self._title}")], width),
            rule(width),
            *body,
            rule(width, note=self._pager.remainder()),
            key_help(keys, width),
        ]


class Wait(Screen):
    """Stands in for a screen that is slow to come."""

    def __init__(self, what: str, back: Callable[[], object]) -> None:
        self._what, self._back = one_line(what), back

    @property
    def is_moving(self) -> bool:
        return True

    def keys(self) -> Keys:
        return dict.fromkeys(("escape", "c-c"), self._back)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        line = [(ACCENT, f" {spinner()} "), ("", self._what)]
        return [*padded([line], height - 1), key_help([("Esc", "back")], width)]
