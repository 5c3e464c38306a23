"""Markdown as styled lines. Importing this costs as much as starting taskp, so do it late."""

from __future__ import annotations

from typing import Any, ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.padding import Padding
from rich.syntax import Syntax
from rich.theme import Theme

from taskp.cli import markdown_lines
from taskp_tui.escapes import output_line
from taskp_tui.text import Line

# rich's own styles put a black background behind code.
_THEME = Theme(
    {"markdown.code": "cyan", "markdown.code_block": "none"}
    | {f"markdown.h{level}": "bold" for level in range(1, 7)}
)


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # The "light" theme keeps to the plain colours, which dark backgrounds show well too.
        code = Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_light", word_wrap=True)
        yield Padding(code, (0, 0, 0, 2))


class _Compact(Markdown):
    elements: ClassVar[dict[str, Any]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
    }


def render(text: str, width: int) -> list[Line]:
    """Harmless Markdown as lines of at most `width` cells."""
    console = Console(
        width=max(width, 8), height=25, force_terminal=True, color_system="standard", theme=_THEME
    )
    lines = markdown_lines(text, console, _Compact("", hyperlinks=False))
    return [output_line(line) for line in lines]
