"""Rendering Markdown for a terminal."""

from __future__ import annotations

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Heading, Markdown

# rich leaves HTML out, and a model's `List<String>` is not to vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class _LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


def markdown_lines(text: str, console: Console, markdown: Markdown) -> list[str]:
    """`text` as `console` shows it, in the style of the empty `markdown`."""
    if not text.strip():
        return []
    vars(markdown)["elements"] = markdown.elements | {"heading_open": _LeftHeading}
    markdown.parsed = _PARSER.parse(text)
    with console.capture() as captured:
        console.print(markdown)
    return [line.rstrip(" ") for line in captured.get().strip("\n").split("\n")]


def settled_length(text: str) -> int:
    """How much of a growing Markdown text is whole blocks, which nothing later can change."""
    # The last line is unfinished, and may yet turn out to belong to the block above it.
    lines = text.split("\n")[:-1]
    tokens = _PARSER.parse("\n".join(lines))
    last = max((token.map[0] for token in tokens if token.map and not token.level), default=0)
    return sum(len(line) + 1 for line in lines[:last])
