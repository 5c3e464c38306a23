"""Markdown as styled lines. Importing this costs as much as starting taskp, so do it late."""

from __future__ import annotations

from typing import Any, ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.syntax import Syntax
from rich.theme import Theme

from taskp_tui.escapes import output_line
from taskp_tui.text import Line

# rich leaves HTML out, and a model's `List<String>` is not to vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# rich's own styles put a black background behind code.
_THEME = Theme(
    {"markdown.code": "cyan", "markdown.code_block": "none"}
    | {f"markdown.h{level}": "bold" for level in range(1, 7)}
)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # The "light" theme keeps to the plain colours, which dark backgrounds show well too.
        code = Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_light", word_wrap=True)
        yield Padding(code, (0, 0, 0, 2))


class _Compact(Markdown):
    elements: ClassVar[dict[str, Any]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }


def render(text: str, width: int) -> list[Line]:
    """Harmless Markdown as lines of at most `width` cells."""
    if not text.strip():
        return []
    console = Console(
        width=max(width, 8), height=25, force_terminal=True, color_system="standard", theme=_THEME
    )
    markdown = _Compact("", hyperlinks=False)
    markdown.parsed = _PARSER.parse(text)
    with console.capture() as captured:
        console.print(markdown)
    return [output_line(line.rstrip(" ")) for line in captured.get().strip("\n").split("\n")]


def settled_length(text: str) -> int:
    """How much of a growing text is whole blocks, which nothing that follows can change."""
    lines = text.split("\n")[:-1]
    tokens = _PARSER.parse("\n".join(lines))
    last = max((token.map[0] for token in tokens if token.map and not token.level), default=0)
    return sum(len(line) + 1 for line in lines[:last])
