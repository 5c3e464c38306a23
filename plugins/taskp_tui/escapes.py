"""A program's output as styled text: its colours are kept, and it can move no cursor."""

from __future__ import annotations

import re

from prompt_toolkit.formatted_text import ANSI

from taskp.cli import harmless
from taskp_tui.text import Line, text_width

TAB_STOP = 8
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,60}m)")
_TO_LINE_START = re.compile(r"\r|\x1b\[[01]?G")
_OTHER = re.compile(
    r"""\x1b\[[0-?]*[ -/]*[@-~]?             # a control sequence
      | \x1b[\]PX^_][^\x07\x1b]*             # a string, such as a title or a link
      | \x1b[ -/]*[0-~]?                     # any other escape, or a string's end
      | [^\x08]?\x08 | [\x00\x07\x0e\x0f]""",
    re.VERBOSE,
)


def output_line(raw: str) -> Line:
    """One line of output. Of a progress bar that redraws itself, the last state is kept."""
    if raw.isascii() and raw.isprintable():
        return [("", raw)]
    for state in reversed(_TO_LINE_START.split(raw)):
        pieces = _COLOUR.split(state)
        pieces[::2] = [harmless(_OTHER.sub("", text)) for text in pieces[::2]]
        if any(pieces[::2]):
            break
    line: list[tuple[str, str]] = []
    column = 0
    for style, text, *_ in ANSI("".join(pieces)).__pt_formatted_text__():
        text = " " * (TAB_STOP - column % TAB_STOP) if text == "\t" else text
        column += text_width(text)
        if line and line[-1][0] == style:
            line[-1] = (style, line[-1][1] + text)
        else:
            line.append((style, text))
    return line
