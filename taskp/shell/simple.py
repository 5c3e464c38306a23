"""Questions about a command line that has no slots."""

from __future__ import annotations

import re

from taskp.shell.parser.nodes import Command
from taskp.shell.parser.parser import read

# One word in which nothing expands: no `$`, backtick, glob, braces or leading `~`.
_LITERAL = re.compile(
    r"""(?:[^$`*?\[{~()<>'"\\]|(?<=[^=:])~|\{[^{},.$`*?\[()<>'"\\]*\}|\\.|'[^']*'"""
    r"""|"(?:[^$`"\\]|\\.)*+")++|\[""",
    re.S,
)


def simple_command(text: str) -> list[str] | None:
    """The words of `text`, if it is one command that runs exactly as it reads.

    None for a chain, a compound command, a substitution, an expansion (globs, braces and `~`
    too), an assignment, a redirection or a comment.
    """
    text = text.strip(" \t\n")
    command = _last_command(text)
    if not command or command.assignments or command.redirected:
        return None
    at = 0
    for word in command.words:
        start = text.index(word.source, at)
        if text[at:start].replace("\\\n", "").strip(" \t") or not _LITERAL.fullmatch(word.source):
            return None
        at = start + len(word.source)
    return [word.text for word in command.words] if at == len(text) else None


def ends_in_simple_command(text: str) -> bool:
    """Whether words appended to `text`, less its trailing white space, become arguments."""
    return _last_command(text.rstrip(" \t\n")) is not None


def _last_command(text: str) -> Command | None:
    """The simple command with which `text` ends."""
    if "\0" in text or (len(text) - len(text.rstrip("\\"))) % 2:
        return None
    try:
        found, _ = read(text)
    except RecursionError:
        return None
    if found.unsure or not found.commands:
        return None
    command = found.commands[-1]
    return command if command.words and command.end == len(text) else None
