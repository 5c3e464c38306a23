"""A question or an approval that a run is waiting for."""

from __future__ import annotations

from pathlib import Path
from threading import Event

from taskp import Question
from taskp_tui.fields import LinesField, make_field
from taskp_tui.pager import Pager
from taskp_tui.screen import ALT_ENTER, Keys
from taskp_tui.text import ACCENT, BOLD, Line, fit, rule, styled_lines


class Dialog:
    """A box with a text that scrolls, and one field. `detail` is shown below the question."""

    def __init__(self, title: str, question: Question, cwd: Path, detail: str = "") -> None:
        self.field = make_field(question, cwd)
        self.answer: str | None = None
        self.closed = Event()
        self._title = title
        below = [(), *styled_lines(detail)] if detail else []
        self._pager = Pager([*styled_lines(question.message, BOLD), *below])

    @property
    def help(self) -> list[tuple[str, str]]:
        """Its keys."""
        enter = [] if isinstance(self.field, LinesField) else [("Enter", "confirm")]
        pages = [("PgUp/PgDn", "scroll")] if self._pager.remainder() else []
        return [*self.field.help, *enter, ("Esc", "decline"), *pages]

    def keys(self) -> Keys:
        """What the keys do while it is open."""
        return {
            **(self._pager.page_keys() if self.field.buffer else self._pager.keys()),
            **dict.fromkeys(("enter", ALT_ENTER), self._confirm),
            "escape": self.closed.set,
            **self.field.keys(),
        }

    def draw(self, width: int, limit: int) -> list[Line]:
        """The box, no taller than `limit`."""
        inside = width - 4
        answer = self.field.draw(inside, focused=True)
        height = self._pager.height_wanted(inside, max(limit - len(answer) - 3, 1))
        text = self._pager.draw(inside, height)
        more = self._pager.remainder()
        rows = [*text, rule(inside, note=more) if more else (), *answer]
        return [
            [(ACCENT, "╭"), *rule(width - 2, [(BOLD, self._title)], style=ACCENT), (ACCENT, "╮")],
            *([(ACCENT, "│ "), *fit(row, inside), (ACCENT, " │")] for row in rows),
            [(ACCENT, f"╰{'─' * (width - 2)}╯")],
        ]

    def _confirm(self) -> None:
        if self.field.check():
            self.answer = self.field.value
            self.closed.set()
