"""A document's frontmatter, headings and sections."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from taskp import ExitCode, Place, TaskpError, did_you_mean
from taskp_markdown.blocks import Block, blocks

_FRONTMATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?=[\w#\"'\[{]|\1)(?s:.*?)^\1[ \t]*$", re.M)


def frontmatter(text: str) -> str:
    """The YAML or TOML at the top, with its delimiters. It is another program's, so not parsed."""
    found = _FRONTMATTER.match(text)
    return found[0] if found and "```" not in found[0] else ""


def document_blocks(text: str) -> list[Block]:
    """The blocks below the frontmatter, with the file's line numbers."""
    front = frontmatter(text)
    return list(blocks("\n" * front.count("\n") + text[len(front) :]))


def anchors(found: Sequence[Block]) -> dict[str, Block]:
    """Each heading, by the anchor that GitHub gives it."""
    seen: Counter[str] = Counter()
    headings = {}
    for block in found:
        if block.kind == "heading" and not block.quoted:
            anchor = _slug(block.text)
            headings[f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor] = block
            seen[anchor] += 1
    return headings


def section_lines(text: str, found: Sequence[Block], typed: str, path: str) -> tuple[str, range]:
    """The anchor and lines of the section that an anchor or heading names; with none, the body."""
    length, front = text.count("\n") + 1, frontmatter(text)
    if not typed:
        return "", range(front.count("\n") + bool(front), length)
    headings = anchors(found)
    if (anchor := _slug(unquote(typed))) not in headings:
        listed = f"its headings are: {', '.join(list(headings)[:30]) or 'none'}."
        raise TaskpError(
            f'there is no heading "{typed}"',
            code=ExitCode.NOT_FOUND,
            place=Place(path),
            hint=did_you_mean(anchor, headings) or listed,
        )
    own = headings[anchor]
    ends = (h.start for h in headings.values() if h.start > own.start and _level(h) <= _level(own))
    return anchor, range(own.start, next(ends, length))


def _slug(heading: str) -> str:
    text = re.sub(r"\]\([^()]*\)|<[^<>]*>", "", heading)
    return re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")


def _level(heading: Block) -> int:
    return {"=": 1, "-": 2}.get(heading.marker, len(heading.marker))
