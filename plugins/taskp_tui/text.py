"""Styled lines, measured in terminal cells.

Styles name only the terminal's own sixteen colours and never a background, so they suit any
theme. No meaning rests on colour alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TypeAlias

from taskp import TaskpError
from taskp.cli import harmless

Line: TypeAlias = Sequence[tuple[str, str]]
"""Pieces of text, each with a prompt-toolkit style."""

ACCENT, GOOD, BAD, WARNING = "ansicyan", "ansigreen", "ansired", "ansiyellow"
DIM, BOLD, MATCH = "dim", "bold", "ansimagenta bold underline"
CURSOR = ("[SetCursorPosition]", "")
POINTER = (ACCENT, "▌ ")

_NARROW = frozenset("─│▌›…·↑↓")


@cache
def _cells(character: str) -> int:
    if character.isascii() or character in _NARROW:
        return 1
    from wcwidth import wcwidth

    return max(int(wcwidth(character)), 0)


def text_width(text: str) -> int:
    """How many cells harmless text takes."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def line_width(line: Line) -> int:
    """How many cells a line takes."""
    return sum(text_width(text) for _, text in line)


def one_line(text: str) -> str:
    """Anybody's text as one harmless line."""
    return harmless(" ".join(text.split()))


def styled_lines(text: str, style: str = "") -> list[Line]:
    """Anybody's text as harmless lines."""
    return [[(style, line)] for line in harmless(text).expandtabs(4).rstrip("\n").split("\n")]


def error_lines(error: Exception, cwd: object) -> list[Line]:
    """An error as the command line shows it."""
    if not isinstance(error, TaskpError):
        error = TaskpError(f"{type(error).__name__}: {error}")
    styles = {"error": BAD, "stopped": WARNING, "hint": ACCENT}
    parts = (line.partition(":") for [(_, line)] in styled_lines(error.format(str(cwd))))
    return [[(styles.get(label, ""), label), ("", colon + rest)] for label, colon, rest in parts]


def _fitting(text: str, room: int) -> int:
    """How many characters of `text` fit in `room` cells."""
    if text.isascii():
        return min(len(text), room)
    for count, character in enumerate(text):
        if (room := room - _cells(character)) < 0:
            return count
    return len(text)


def clip(line: Line, width: int) -> Line:
    """The line, ending in an ellipsis if it is wider than `width`."""
    if line_width(line) <= width:
        return line
    clipped, room = [], width - 1
    for style, text in line if width > 0 else ():
        count = _fitting(text, room)
        if count < len(text):
            clipped.append((style, text[:count] + "…"))
            break
        clipped.append((style, text))
        room -= text_width(text)
    return clipped


def fit(line: Line, width: int) -> Line:
    """The line, clipped or padded to exactly `width`."""
    line = clip(line, width)
    return [*line, ("", " " * (width - line_width(line)))]


def spread(left: Line, right: Line, width: int) -> Line:
    """Two texts at the ends of one line. The left one gives way."""
    return [*fit(left, width - line_width(right) - 1), ("", " "), *right]


def rule(width: int, title: Line = (), note: str = "", style: str = DIM) -> Line:
    """A horizontal line, with a title at its start and a note at its end."""
    end = f" {note} ─" if note else ""
    title = clip(title, width - text_width(end) - 4)
    start = [(style, "─ "), *title, ("", " ")] if title else []
    return [*start, (style, "─" * (width - line_width(start) - text_width(end)) + end)]


def wrap(line: Line, width: int, *, words: bool = True) -> list[Line]:
    """The line as rows of at most `width` cells; with `words`, broken at spaces if it can be."""
    width = max(width, 2)
    whole = "".join(text for _, text in line)
    ends = []
    at = 0
    # Marks take no room, so a row may contain more characters than cells.
    while (end := at + _fitting(whole[at : at + 4 * width], width)) < len(whole):
        space = whole.rfind(" ", at, end) if words else -1
        ends.append(at := space + 1 if space > at + width // 3 else end)
    if not ends:
        return [line]
    rows: list[list[tuple[str, str]]] = [[]]
    at = 0
    for style, text in line:
        start, at = at, at + len(text)
        taken = 0
        while len(rows) <= len(ends) and (cut := ends[len(rows) - 1] - start) < max(len(text), 1):
            rows[-1].append((style, text[taken:cut]))
            rows.append([])
            taken = cut
        rows[-1].append((style, text[taken:]))
    return [*rows]


def indented(lines: Iterable[Line], margin: tuple[str, str] = ("", " ")) -> list[Line]:
    """Each line behind a margin."""
    return [[margin, *line] for line in lines]


def padded(lines: Sequence[Line], height: int) -> list[Line]:
    """Exactly `height` lines."""
    return [*lines[: max(height, 0)], *[()] * (height - len(lines))]


def window_start(at: int, count: int, height: int) -> int:
    """Where a window of `height` rows starts so that row `at` of `count` is near its middle."""
    return max(0, min(at - height // 2, count - height))


def key_help(pairs: Iterable[tuple[str, str]], width: int) -> Line:
    """Keys and what they do: as many as fit, from the first."""
    line: Line = []
    for key, meaning in pairs:
        longer = [*line, (ACCENT, f"{'  ' if line else ' '}{key}"), (DIM, f" {meaning}")]
        if line_width(longer) <= width:
            line = longer
    return line
