"""Markdown that arrives in pieces, as lines for a terminal."""

from __future__ import annotations

import os

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown

from taskp.cli.console import STDOUT, harmless


class MarkdownStream:
    """Renders each finished block once, so that a long answer costs no more than its length."""

    def __init__(self) -> None:
        # rich leaves HTML out, and a model's `List<String>` is not to vanish.
        self._parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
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
        lines = "".join(self._pieces).split("\n")
        # The last line is unfinished, and may yet turn out to belong to the block above it.
        tokens = self._parser.parse("\n".join(lines[:-1]))
        last = max((token.map[0] for token in tokens if token.map and not token.level), default=0)
        done = self._render("\n".join(lines[:last]))
        self._started |= bool(done)
        self._pieces = ["\n".join(lines[last:])]
        return done, self._render(self._pieces[0])

    def finish(self) -> list[str]:
        """All lines that were not taken as done."""
        return self._render("".join(self._pieces))

    def _render(self, text: str) -> list[str]:
        if not text.strip():
            return []
        console = Console(force_terminal=True, width=os.get_terminal_size(STDOUT).columns or 80)
        markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        markdown.parsed = self._parser.parse(text)
        with console.capture() as captured:
            console.print(markdown)
        lines = captured.get().strip("\n").split("\n")
        return [""] * self._started + [line.rstrip(" ") for line in lines]
