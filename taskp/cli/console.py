"""Writing to stdout and stderr: colour only on a terminal, and no control codes from files."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from taskp.errors import TaskpError
from taskp.records import JSON

STDOUT = 1
"""The file descriptor of standard output."""
STDERR = 2
"""The file descriptor of standard error."""
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_LABELS = {"error": "bold red", "stopped": "bold yellow", "warning": "bold yellow", "hint": "cyan"}
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def harmless(text: str) -> str:
    """`text` with control characters escaped, so that it cannot redraw or reorder a screen."""
    text = escape_log_commands(text)
    if text.replace("\n", "").isprintable():  # Spares most commands compiling the pattern.
        return text
    return re.sub(_CONTROL, lambda found: found[0].encode("unicode_escape").decode(), text)


def escape_log_commands(text: str) -> str:
    """Under GitHub Actions, `text` with a backslash in whatever the runner would obey."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return text
    # The runner skips white space and invisible characters at the start of a line.
    text = re.sub(r"(?<![^\r\n])([^!-~\r\n]*+)(?=::[\w-]+(?: [^\r\n]*)?::)", r"\1\\", text)
    return text.replace("##[", "##\\[")


def json_line(data: JSON, indent: int | None = None) -> str:
    """`data` as JSON in which no CI runner finds a command."""
    return json.dumps(data, ensure_ascii=False, indent=indent).replace("##[", "##\\u005b")


def paint(text: str, style: str | None, descriptor: int = STDERR) -> str:
    """`text` with control characters escaped, and styled if that stream is a colour terminal.

    A style is one or more of `bold`, `dim`, `red`, `green`, `yellow` and `cyan`, as in `bold red`.
    """
    text = harmless(text)
    if not (style and text) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    codes = ";".join(str(_STYLES[name]) for name in style.split())
    return f"\x1b[{codes}m{text}\x1b[0m" if os.isatty(descriptor) else text


def paint_problem(text: str, descriptor: int = STDERR) -> str:
    """The text of a formatted `Problem` or `TaskpError`, with its labels in colour."""
    lines = []
    for line in text.split("\n"):
        label, colon, rest = line.partition(":")
        style = _LABELS.get(label) if colon else None
        lines.append(paint(label, style, descriptor) + colon + harmless(rest))
    return "\n".join(lines)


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
    """Print a line or more on stderr, with control characters escaped."""
    write_error(f"{paint(text, style)}\n".encode(errors="replace"))


def write_error(data: bytes) -> None:
    """Write to stderr. If that has closed, as after a hang-up, the run must still end cleanly."""
    with suppress(OSError, TaskpError):
        write_out(data, STDERR)


def report(error: TaskpError, cwd: str) -> None:
    """Show an error on stderr, with paths under `cwd` relative to it."""
    write_error(f"{paint_problem(error.format(cwd))}\n".encode(errors="replace"))


def duration(milliseconds: int) -> str:
    """A duration such as `40 ms`, `1.5 s`, `2 min 5 s` or `1 h 30 min`."""
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if (seconds := round(milliseconds / 1000, 1)) < 60:
        return f"{seconds} s"
    minutes, rest = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def print_json(data: JSON) -> None:
    """Print JSON on stdout: one line, or indented on a terminal."""
    show(json_line(data, 2 if os.isatty(STDOUT) else None))
