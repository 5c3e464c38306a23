"""Filling a result line by line without passing the cap."""

from __future__ import annotations

from collections.abc import Iterable

from taskp.tools import RESULT_LIMIT, ToolContext

ROOM = RESULT_LIMIT - 500
"""What is left for a result's text beside the note that says it was cut."""


def masked(context: ToolContext, text: str) -> str:
    """`text` without the run's secrets. Mask before cutting, or half of one gets through."""
    return context.run.secrets.mask(text) if context.run else text


def first_lines(lines: Iterable[str], most: int, advice: str) -> str:
    """As many lines as fit, and `advice` if there are more."""
    kept: list[str] = []
    size = 0
    for line in lines:
        size += len(line) + 1
        if len(kept) == most or size > ROOM:
            kept.append(f"[Cut after {len(kept):,} results. {advice}]")
            break
        kept.append(line)
    # A file's name need not be UTF-8, and a request to a model must be.
    return "\n".join(kept).encode(errors="replace").decode()
