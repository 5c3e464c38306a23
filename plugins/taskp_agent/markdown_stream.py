"""Markdown that arrives in pieces, as lines for a terminal."""

from __future__ import annotations

import os

from rich.console import Console
from rich.markdown import Markdown

from taskp.cli import STDOUT, harmless, markdown_lines, settled_length


class MarkdownStream:
    """Renders each finished block once, so that a long answer costs no more than its length."""

    def __init__(self) -> None:
        self._pieces = [""]
        self._started = False

    @property
    def has_news(self) -> bool:
        """Whether text was added since the last `take`."""
        return len(self._pieces) > 1

    def add(self, text: str) -> None:
        """Take more text."""
        self._pieces.append(harmless(text.replace("\r", "")))

    def take(self) -> tuple[list[str], list[str]]:
        """The lines that will not change and were not taken before, and those of the rest."""
        text = "".join(self._pieces)
        length = settled_length(text)
        done = self._render(text[:length])
        self._started |= bool(done)
        self._pieces = [text[length:]]
        return done, self._render(self._pieces[0])

    def finish(self) -> list[str]:
        """All lines that were not taken as done."""
        return self._render("".join(self._pieces))

    def _render(self, text: str) -> list[str]:
        console = Console(force_terminal=True, width=os.get_terminal_size(STDOUT).columns or 80)
        style = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        lines = markdown_lines(text, console, style)
        return lines and ([""] if self._started else []) + lines
