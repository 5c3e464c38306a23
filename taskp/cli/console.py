"""Writing to stdout and stderr: colour only on a terminal, and no control codes from files."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress

from taskp.errors import TaskpError
from taskp.records import JSON

STDOUT = 1
"""The file descriptor of standard output."""
STDERR = 2
"""The file descriptor of standard error."""
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def harmless(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot redraw or reorder a screen."""
    if text.replace("\n", "").isprintable():  # Spares most commands compiling the pattern.
        return text
    return re.sub(_CONTROL, lambda found: found[0].encode("unicode_escape").decode(), text)


def paint(text: str, style: str | None, descriptor: int = STDERR) -> str:
    """`text` made harmless, and in a style (`bold`, `dim`, a colour) if that stream shows one."""
    text = harmless(text)
    if not style or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if os.isatty(descriptor) else text


def write_out(data: bytes, descriptor: int = STDOUT) -> None:
    """Write all of `data` without Python's buffer, whose lock a blocked thread would keep."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])
        except BrokenPipeError:
            raise
        except OSError as error:
            raise TaskpError(f"cannot write the output: {error.strerror}") from None


def show(text: str) -> None:
    """Print a line or more on stdout."""
    write_out(f"{text}\n".encode(errors="replace"))


def say(text: str, style: str | None = None) -> None:
    """Print a line or more on stderr, made harmless."""
    write_error(f"{paint(text, style)}\n".encode(errors="replace"))


def write_error(data: bytes) -> None:
    """Write to stderr. If that has closed, as after a hang-up, the run must still end in order."""
    with suppress(OSError, TaskpError):
        write_out(data, STDERR)


def report(error: TaskpError, cwd: str) -> None:
    """Show an error on stderr, with paths under `cwd` relative to it."""
    colours = {"error": "red", "stopped": "yellow", "hint": "cyan"}
    lines = []
    for line in error.format(cwd).split("\n"):
        label, colon, rest = line.partition(":")
        lines.append(paint(label, colours.get(label)) + colon + harmless(rest) + "\n")
    write_error("".join(lines).encode(errors="replace"))


def duration(milliseconds: int) -> str:
    """A time as a person says it."""
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if (seconds := round(milliseconds / 1000, 1)) < 60:
        return f"{seconds} s"
    minutes, rest = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {rest} s"


def print_json(data: JSON) -> None:
    """Print JSON on stdout: one line, or indented on a terminal."""
    show(json.dumps(data, ensure_ascii=False, indent=2 if os.isatty(STDOUT) else None))


def table(rows: Sequence[Sequence[str]], indent: str = "", *, cut: bool = True) -> str:
    """Rows as aligned, harmless columns of one line each, cut to the width of a terminal."""
    cells = [[harmless(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [min(max(map(_width, column)), 48) for column in zip(*cells, strict=True)]
    room = os.get_terminal_size(STDOUT).columns if cut and os.isatty(STDOUT) else 0
    lines = []
    for row in cells:
        padded = (
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        line = indent + "  ".join(padded).rstrip()
        if room and _width(line) > room:
            line = line[: room - 1]
            while _width(line) >= room:
                line = line[:-1]
            line += "…"
        lines.append(line)
    return "\n".join(lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(int(wcswidth(text)), 0)
