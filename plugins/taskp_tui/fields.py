"""One widget for each way of answering a Question. The form and the dialogs share them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from os.path import commonprefix
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, PathCompleter
from prompt_toolkit.document import Document

from taskp import MASK, Question, yes_or_no
from taskp.cli import harmless
from taskp_tui.screen import Keys
from taskp_tui.search import fold
from taskp_tui.text import (
    ACCENT,
    BAD,
    BOLD,
    CURSOR,
    DIM,
    Line,
    clip,
    one_line,
    window_start,
    wrap,
)

VISIBLE_ROWS = 7
NO_CHOICE = "(none)"
_AROUND_CURSOR = 2000


def edited_rows(buffer: Buffer, width: int, height: int, *, secret: bool = False) -> list[Line]:
    """The rows of a buffer that lie around its cursor."""

    def shown(text: str) -> list[str]:
        return [
            "•" * len(each) if secret else harmless(each).replace("\t", " ")
            for each in text.split("\n")
        ]

    *above, before = shown(buffer.document.text_before_cursor[-_AROUND_CURSOR:])
    after, *below = shown(buffer.document.text_after_cursor[:_AROUND_CURSOR])
    lines: list[Line] = [
        *([("", text)] for text in above),
        [("", before), CURSOR, ("", after or " ")],
        *([("", text)] for text in below),
    ]
    rows = [row for line in lines for row in wrap(line, width, words=False)]
    first = window_start(next(i for i, row in enumerate(rows) if CURSOR in row), len(rows), height)
    return rows[first : first + height]


class Field:
    """A line of text. While it is empty, it stands for the default."""

    help: Sequence[tuple[str, str]] = ()

    def __init__(self, question: Question, cwd: Path) -> None:
        self.question, self.cwd = question, cwd
        self.fault: str | None = None
        self.supplied_by = ""
        """The environment variable that gives the value if none is typed."""
        self.text = Buffer(multiline=question.widget == "lines", on_text_changed=self._changed)

    @property
    def buffer(self) -> Buffer | None:
        """What typing edits."""
        return self.text

    @property
    def value(self) -> str | None:
        """The answer; None leaves it to the environment."""
        # A pasted line often includes its newline.
        typed = self.text.text if self.question.widget == "lines" else self.text.text.rstrip("\n")
        return typed or (None if self.supplied_by else self.question.default or "")

    def check(self) -> bool:
        """Say whether the answer will do, and keep the reason if it will not."""
        self.fault = None if self.value is None else self.question.fault(self.value)
        return not self.fault

    def keys(self) -> Keys:
        """The keys that it takes for itself."""
        question = self.question
        if question.default and not (self.text.text or question.secret or self.supplied_by):
            return {"right": lambda: self.text.insert_text(question.default or "")}
        return {}

    def draw(self, width: int, *, focused: bool) -> list[Line]:
        """The answer, and below it what is wrong with it."""
        rows = self._editing(width) if focused else [clip(self._summary(), width)]
        return [*rows, *(wrap([(BAD, f"✗ {one_line(self.fault)}")], width) if self.fault else ())]

    def _changed(self, _: object = None) -> None:
        self.fault = None

    def _summary(self) -> Line:
        if self.supplied_by and not self.text.text:
            return [(DIM, f"from ${one_line(self.supplied_by)}")]
        text = self.text.text or self.question.default or ""
        shown = MASK if text and self.question.secret else one_line(text[:_AROUND_CURSOR])
        return [(ACCENT if self.text.text else DIM, shown)]

    def _editing(self, width: int) -> list[Line]:
        if not self.text.text:
            return [clip([CURSOR, *self._summary(), ("", " ")], width)]
        return edited_rows(self.text, width, VISIBLE_ROWS, secret=self.question.secret)


class LinesField(Field):
    """Text in which Enter starts a new line."""

    help = (("Alt-Enter", "confirm"), ("Enter", "new line"))

    def keys(self) -> Keys:
        keys = {**super().keys(), "enter": lambda: self.text.insert_text("\n")}
        if not self.text.document.on_first_line:
            keys["up"] = self.text.cursor_up
        if not self.text.document.on_last_line:
            keys["down"] = self.text.cursor_down
        return keys


class PathField(Field):
    """A line, with the files that it could be completed to."""

    help = (("→", "complete"),)
    _found: Sequence[tuple[str, str]] = ()

    def keys(self) -> Keys:
        if self._found and self.text.document.is_cursor_at_the_end:
            shared = commonprefix([rest for rest, _ in self._found])  # noqa: RUF071
            return {"right": lambda: self.text.insert_text(shared)}
        return super().keys()

    def _changed(self, _: object = None) -> None:
        super()._changed()
        completer = PathCompleter(
            expanduser=True, get_paths=lambda: [str(self.cwd)], min_input_len=1
        )
        found = completer.get_completions(Document(self.text.text), CompleteEvent())
        self._found = [
            (each.text + ("/" if each.display_text.endswith("/") else ""), each.display_text)
            for each in found
        ]

    def _editing(self, width: int) -> list[Line]:
        names = "  ".join(one_line(name) for _, name in islice(self._found, width))
        return [*super()._editing(width), *([clip([(DIM, names)], width)] if names else [])]


class ChoiceField(Field):
    """One of a list, which typing narrows."""

    help = (("↑↓", "choose"),)

    def __init__(self, question: Question, cwd: Path, supplied_by: str = "") -> None:
        super().__init__(question, cwd)
        self.supplied_by = supplied_by
        self._options: list[str | None] = [*question.choices, *([] if question.required else [""])]
        self._options[:0] = [None] if supplied_by else []
        self._at = 0
        self._changed()

    @property
    def value(self) -> str | None:
        return self._shown[self._at] if self._shown else self.text.text

    def check(self) -> bool:
        if self.text.text and not self._shown:
            self.fault = "no choice matches"
            return False
        return super().check()

    def keys(self) -> Keys:
        return {
            **dict.fromkeys(("up", "c-p"), lambda: self._move(-1)),
            **dict.fromkeys(("down", "c-n"), lambda: self._move(1)),
        }

    def _move(self, by: int) -> None:
        self._at, self.fault = (self._at + by) % max(len(self._shown), 1), None

    def _changed(self, _: object = None) -> None:
        super()._changed()
        typed = fold(self.text.text)
        self._shown = [option for option in self._options if typed in fold(option or "")]
        if typed:
            self._shown.sort(
                key=lambda o: (o != self.text.text, not fold(o or "").startswith(typed))
            )
        first = None if self.supplied_by else self.question.default or ""
        self._at = self._shown.index(first) if not typed and first in self._shown else 0

    def _label(self, option: str | None) -> str:
        return (
            f"from ${one_line(self.supplied_by)}"
            if option is None
            else one_line(option) or NO_CHOICE
        )

    def _summary(self) -> Line:
        return [(ACCENT, self._label(self.value))]

    def _editing(self, width: int) -> list[Line]:
        rows = edited_rows(self.text, width, 1) if self.text.text else []
        first = window_start(self._at, len(self._shown), VISIBLE_ROWS)
        for at, option in enumerate(self._shown[first : first + VISIBLE_ROWS], first):
            style, mark = (f"{ACCENT} {BOLD}", "●") if at == self._at else ("", "○")
            rows.append(clip([(style, f"{mark} {self._label(option)}")], width))
        if len(self._shown) > VISIBLE_ROWS:
            rows.append([(DIM, f"{self._at + 1}/{len(self._shown)}; type to narrow")])
        return rows


class ToggleField(ChoiceField):
    """Yes or No. It starts on No unless the default says otherwise."""

    help = (("y/n", "choose"),)

    def __init__(self, question: Question, cwd: Path, supplied_by: str = "") -> None:
        is_on = yes_or_no(question.default)
        may_be_unset = question.default is None and not question.required
        super().__init__(
            question._replace(
                choices=["true", "false"],
                default="" if may_be_unset else "true" if is_on else "false",
                required=not may_be_unset,
            ),
            cwd,
            supplied_by,
        )

    @property
    def buffer(self) -> Buffer | None:
        return None

    def keys(self) -> Keys:
        # The answer waits for Enter, or the "es" of a typed "yes" would land in the next field.
        return {
            **dict.fromkeys("yY", lambda: self._move(self._shown.index("true") - self._at)),
            **dict.fromkeys("nN", lambda: self._move(self._shown.index("false") - self._at)),
            **dict.fromkeys(("right", " "), lambda: self._move(1)),
            "left": lambda: self._move(-1),
        }

    def _label(self, option: str | None) -> str:
        return {"true": "Yes", "false": "No"}.get(option or "") or super()._label(option)

    def _editing(self, width: int) -> list[Line]:
        return [[piece for row in super()._editing(width) for piece in (*row, ("", "   "))]]


def make_field(question: Question, cwd: Path, supplied_by: str = "") -> Field:
    """The field that a question asks for."""
    if question.widget == "toggle":
        return ToggleField(question, cwd, supplied_by)
    if question.widget == "choice":
        return ChoiceField(question, cwd, supplied_by)
    field = {"lines": LinesField, "path": PathField}.get(question.widget, Field)(question, cwd)
    field.supplied_by = supplied_by
    return field
