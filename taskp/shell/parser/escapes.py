"""Bash's ways of escaping text."""

from __future__ import annotations

import os
import re

_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def quote_ansi(text: str) -> str:
    """`text` as `$'...'` on one line of ASCII, which bash reads alike in every locale."""
    escaped = os.fsencode(text).decode("latin-1").encode("unicode_escape").decode()
    return "$'" + escaped.replace("'", "\\'") + "'"


def unescape_ansi(body: str) -> str:
    """What the inside of `$'...'` stands for, with each byte past ASCII as a surrogate."""

    def unescape(match: re.Match[str]) -> str:
        octal, hexadecimal, letter = match.groups()
        if letter:
            return _LETTERS.get(letter, match[0])
        byte = int(octal, 8) % 256 if octal else int(hexadecimal, 16)
        return bytes([byte]).strip(b"\0").decode("ascii", "surrogateescape")

    return re.sub(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))", unescape, body)


def escape_backticks(text: str) -> str:
    """`text` as it must be written between backticks."""
    return text.replace("\\", "\\\\").replace("`", "\\`")


def escape_heredoc(text: str) -> str:
    """`text` as it must be written in a here-document that expands."""
    return escape_backticks(text).replace("$", "\\$")
