"""Patterns for calls: `*` is any text, `\\*` is a star, and everything else is itself."""

from __future__ import annotations

import re
from collections.abc import Sequence

from taskp import JSON


def alternatives(pattern: str) -> list[list[str]]:
    """Each way to fit it, as the texts between its stars. A last ` *` may fit nothing at all."""
    forms = [pattern, pattern[:-2]] if pattern.endswith(" *") else [pattern]
    return [[piece.replace("\\*", "*") for piece in re.split(r"(?<!\\)\*", f)] for f in forms]


def fits(pattern: str, text: str) -> bool:
    """Whether the whole of `text` fits."""
    return any(_has_pieces(pieces, text) for pieces in alternatives(pattern))


def _has_pieces(pieces: Sequence[str], text: str) -> bool:
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    at, end = len(first), len(text) - len(last)
    if not (at <= end and text.startswith(first) and text.endswith(last)):
        return False
    for piece in middle:
        if (at := text.find(piece, at, end)) < 0:
            return False
        at += len(piece)
    return True


def listed(value: JSON) -> list[JSON]:
    """A key's value that may be one item or a list of them, as a list."""
    return value if isinstance(value, list) else [value]
