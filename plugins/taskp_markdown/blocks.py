"""The headings and fences of a Markdown text, as a reader of the rendered page sees them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

STEP_KINDS = {"bash": "bash", "sh": "bash", "shell": "bash", "agent": "agent", "manual": "manual"}
_COMMENT_MARK = re.compile(r"`[^`\n]*`|<!--|-->")


class Block(NamedTuple):
    """A stretch of lines, counted from 0, up to but without `end`."""

    kind: Literal["heading", "fence", "comment", "literal"]
    """`literal` is raw HTML, indented code or a paragraph: nothing in it is a fence."""
    start: int
    end: int
    text: str
    marker: str = ""
    """A fence's info string; a heading's `#`s; `html` for raw HTML."""
    nested: bool = False
    quoted: bool = False
    """In a block quote or an HTML comment."""
    closed: bool = True

    @property
    def opens_section(self) -> bool:
        """Whether it is a `##` heading of the document itself, where an action starts or ends."""
        return self.kind == "heading" and self.marker == "##" and not (self.nested or self.quoted)

    @property
    def is_step(self) -> bool:
        """Whether it is a fence that template mode runs."""
        words = re.sub(r"\"[^\"]*\"|'[^']*'", "", self.marker).lower().split() or [""]
        language = re.split("[{,:]", words[0])[0]
        runs = (language in STEP_KINDS or "run" in words[1:]) and "skip" not in words
        return self.kind == "fence" and not self.quoted and runs


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join"])


def blocks(text: str) -> Iterator[Block]:
    """The blocks of `text`, in order."""
    tokens = _parser().parse(text)
    # A comment that opens in the middle of a line or of other HTML is none to Markdown, but it is
    # to its author. One that never closes is only text.
    last_close = text.count("\n", 0, at) if (at := text.rfind("-->")) >= 0 else -1
    quotes, commented = 0, False
    for position, token in enumerate(tokens):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if not token.map:
            continue
        start, end = token.map
        block = Block("literal", start, end, token.content, nested=token.level > 0)
        block = block._replace(quoted=bool(quotes) or commented)
        if token.type == "heading_open":
            yield block._replace(
                kind="heading", text=tokens[position + 1].content, marker=token.markup
            )
        elif token.type == "fence":
            yield block._replace(kind="fence", marker=token.info.strip(), closed=_is_closed(token))
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            yield block._replace(kind="comment", closed="-->" in token.content)
        elif token.type == "html_block":
            yield block._replace(marker="html")
        elif token.type == "code_block" or (token.type == "inline" and "\n" in token.content):
            yield block
        if token.type in ("inline", "html_block") and "--" in token.content:
            for mark in _COMMENT_MARK.findall(token.content):
                commented = commented if mark[0] == "`" else mark == "<!--" and end <= last_close
        elif commented and token.type == "fence" and end > last_close:
            commented = False


def _is_closed(fence: Token) -> bool:
    assert fence.map
    content = fence.content
    lines = content.count("\n") + (bool(content) and not content.endswith("\n"))
    return fence.map[1] - fence.map[0] == lines + 2
