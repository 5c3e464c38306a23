"""Tables, paragraphs and times, fitted to a terminal. A pipe gets them whole and unstyled."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence

from taskp.cli.console import STDOUT, harmless, paint

Cell = str | tuple[str, str | None]
"""A table cell: its text, or its text and a style."""

_GAP = 2
_WIDEST_PADDING = 48
_READABLE = 20
_NARROWEST = 8
_TIME_UNITS = ((86400, "d"), (3600, "h"), (60, "min"))


def table(
    rows: Sequence[Sequence[Cell]],
    indent: str = "",
    *,
    cut: bool = True,
    header: bool = False,
    optional: Sequence[int] = (),
    descriptor: int = STDOUT,
) -> str:
    """Rows as aligned columns, with control characters escaped.

    A cell is text, or a pair of text and style. With `header`, the first row is bold. If a terminal
    is too narrow, the `optional` columns are dropped in the order given, and then the widest ones
    are truncated, never the first. With `cut=False` the last column wraps instead.
    """
    cells = [
        [_normalized(cell, "bold" if header and not number else None) for cell in row]
        for number, row in enumerate(rows)
    ]
    widths = {
        number: max(_width(text) for text, _ in column)
        for number, column in enumerate(zip(*cells, strict=True))
    }
    room = columns(descriptor)
    if room and cut:
        _shrink(widths, room - len(indent), optional)
    lines = []
    for row in cells:
        line, start, used = indent, len(indent), len(indent)
        for number, width in widths.items():
            text, style = row[number]
            if room and cut and number:
                text = _truncated(text, min(width, room - start))
            if room and not cut and number == len(row) - 1 and start + _width(text) > room:
                if room - start < _READABLE + _NARROWEST:
                    line, start, used = line + "\n", len(indent) + 4, 0
                pieces = [paint(each, style, descriptor) for each in _wrapped(text, room - start)]
                line += " " * (start - used) + f"\n{' ' * start}".join(pieces)
            elif text:
                line += " " * (start - used) + paint(text, style, descriptor)
                used = start + _width(text)
            padded = width if room and cut and number else min(width, _WIDEST_PADDING)
            start = max(start + padded, used) + _GAP
        lines.append(line.rstrip())
    return "\n".join(lines)


def paragraph(text: str, style: str | None = None, descriptor: int = STDOUT) -> str:
    """`text` in a style, with long lines wrapped at spaces if the stream is a terminal."""
    lines = harmless(text).split("\n")
    if room := columns(descriptor):
        lines = [piece for line in lines for piece in _wrapped(line, room)]
    return "\n".join(paint(line, style, descriptor) for line in lines)


def timestamp(milliseconds: int) -> str:
    """A Unix time for stdout: `5 min ago` on a terminal, otherwise the local date and time."""
    local = time.localtime(milliseconds / 1000)
    age = time.time() - milliseconds / 1000
    if age < 0 or not os.isatty(STDOUT):
        return time.strftime("%Y-%m-%d %H:%M:%S", local)
    if age >= 30 * 86400:
        return time.strftime("%Y-%m-%d", local)
    for seconds, unit in _TIME_UNITS:
        if age >= seconds:
            return f"{int(age // seconds)} {unit} ago"
    return "just now"


def columns(descriptor: int) -> int:
    """The width of the terminal, or 0 if the stream is not one."""
    return os.get_terminal_size(descriptor).columns if os.isatty(descriptor) else 0


def _normalized(cell: Cell, default_style: str | None) -> tuple[str, str | None]:
    text, style = (cell, default_style) if isinstance(cell, str) else cell
    return harmless(" ".join(text.split())), style


def _shrink(widths: dict[int, int], room: int, optional: Sequence[int]) -> None:
    last = len(widths) - 1

    def total(sizes: Iterable[int]) -> int:
        return sum(size + _GAP for size in sizes) - _GAP

    for number in optional:
        if total(min(w, _READABLE) if n == last else w for n, w in widths.items()) > room:
            del widths[number]
    cap = room
    while cap > _NARROWEST and total(min(w, cap) if n else w for n, w in widths.items()) > room:
        cap -= 1
    widths.update({number: min(width, cap) for number, width in widths.items() if number})


def _truncated(text: str, room: int) -> str:
    if _width(text) <= room:
        return text
    return _fitting(text, room - 1).rstrip() + "…" if room > 0 else ""


def _wrapped(text: str, room: int) -> list[str]:
    """A word that is longer than a line stays whole, so that a path or URL can be copied."""
    lines: list[str] = []
    for word in text.split(" "):
        if lines and _width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _fitting(text: str, room: int) -> str:
    text = text[:room]
    while _width(text) > room:
        text = text[:-1]
    return text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(int(wcswidth(text)), 0)
