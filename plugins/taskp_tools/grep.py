"""The `grep` tool."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import regex

from taskp import DeniedError, TaskpError
from taskp.tools import ToolContext
from taskp_tools.access import policy, require
from taskp_tools.paging import first_lines, masked
from taskp_tools.patterns import expand_braces
from taskp_tools.walk import SNIFF_BYTES, walk

MATCH_LIMIT = 500
LINE_LIMIT = 400
_BLOCK_BYTES = 1 << 18
_LONGEST_LINE = 1 << 24
_GLANCE_SECONDS = 0.05
_LINE_SECONDS = 2


def grep(context: ToolContext, pattern: str, path: str = ".", include: str = "*") -> str:
    """Search text files for a regular expression. Gives each matching line as `path:number:text`.

    `.env` files and what .gitignore names are left out, unless `path` leads to them.

    Args:
        pattern: Matched against each line. Start it with `(?i)` to ignore case.
        path: A file or directory.
        include: A glob for the files to search, such as `*.{py,md}` or `src/**/*.ts`.
    """
    try:
        expression = regex.compile(pattern, regex.MULTILINE)
    except regex.error as error:
        hint = "put a backslash before a bracket or other special character to match it literally."
        raise TaskpError(f"invalid regular expression: {error}", hint=hint) from None
    real = require(context, "grep", path)
    files: Iterable[tuple[str, str]]
    if real.is_dir():
        globs = [glob if "/" in glob else f"**/{glob}" for glob in expand_braces(include or "*")]
        is_hidden = policy(context).hides_from_search(real)
        files = (each for each in walk(context, path, real, globs) if not is_hidden(each[1]))
    elif policy(context).is_denied(str(real)):
        raise DeniedError(f"the skill's disallowed-tools forbids reading {path}")
    elif real.is_file():
        files = [(path, str(real))]
    else:
        raise TaskpError(f"{path} is neither a file nor a directory")
    unread: list[str] = []

    def matches() -> Iterator[str]:
        for name, file in files:
            try:
                for number, line in _search(context, expression, file):
                    yield f"{name}:{number}:{line}"
            except TimeoutError:
                hint = "avoid a repeat inside a repeat, such as (a+)+."
                raise TaskpError(f"the pattern takes too long on {name}", hint=hint) from None
            except OSError:
                unread.append(name)

    found = first_lines(matches(), MATCH_LIMIT, "Narrow pattern, path or include to see the rest.")
    note = (
        f"\n[Files that could not be read: {len(unread):,}, such as {unread[0]}]" if unread else ""
    )
    return (found or "[no matches]") + note


def _search(
    context: ToolContext, expression: regex.Pattern[str], path: str
) -> Iterator[tuple[int, str]]:
    first = 1
    for block in _blocks(path):
        if context.cancel.is_set:
            raise TaskpError("cancelled")
        # Masked first, or a pattern could feel out a secret letter by letter.
        text = block.decode(errors="replace").removeprefix("\ufeff")
        text = masked(context, text.replace("\r\n", "\n"))
        if _may_match(expression, text):
            for number, line in enumerate(text.removesuffix("\n").split("\n"), first):
                if found := expression.search(line, timeout=_LINE_SECONDS):
                    yield number, _excerpt(line, found.start())
        first += block.count(b"\n")


def _may_match(expression: regex.Pattern[str], text: str) -> bool:
    """Most blocks contain no match, which one search of the whole block finds out."""
    # These see the neighbouring lines here, so they could miss what they find in a line alone.
    if not any(sign in expression.pattern for sign in ("\\A", "\\Z", "\\z", "(?!", "(?<!")):
        with suppress(TimeoutError):
            return expression.search(text, timeout=_GLANCE_SECONDS) is not None
    return True


def _blocks(path: str) -> Iterator[bytes]:
    """A text file in pieces that end with a line; nothing for a binary one."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        held = os.read(descriptor, SNIFF_BYTES)
        if b"\0" in held:
            return
        while more := os.read(descriptor, _BLOCK_BYTES):
            held += more
            if end := held.rfind(b"\n") + 1 or (len(held) if len(held) > _LONGEST_LINE else 0):
                yield held[:end]
                held = held[end:]
        if held:
            yield held
    finally:
        os.close(descriptor)


def _excerpt(line: str, at: int) -> str:
    if len(line) <= LINE_LIMIT:
        return line
    start = max(0, at - LINE_LIMIT // 4)
    end = start + LINE_LIMIT
    return ("[...]" if start > 0 else "") + line[start:end] + ("[...]" if end < len(line) else "")
