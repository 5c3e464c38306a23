"""The `read` tool."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, TextIO

from taskp import Secrets, TaskpError
from taskp.tools import ToolContext, ToolResult
from taskp.validation import Meta
from taskp_tools.access import require
from taskp_tools.images import as_image, read_image
from taskp_tools.lookalikes import require_existing
from taskp_tools.paging import ROOM, first_lines
from taskp_tools.walk import SNIFF_BYTES

_LONGEST_LINE = 1_000_000
_LINES_AT_ONCE = 32
_ENTRY_LIMIT = 1000


def read(
    context: ToolContext,
    path: str,
    offset: Annotated[int, Meta(ge=0)] = 1,
    limit: Annotated[int, Meta(ge=1)] | None = None,
) -> ToolResult:
    """Read a text file or a range of its lines, look at an image, or list a directory.

    Args:
        path: Absolute, or relative to the working directory.
        offset: The first line to read, counted from 1.
        limit: How many lines to read. As many as fit, if left out.
    """
    real = require(context, "read", path)
    require_existing(real, f"cannot read {path}")
    try:
        if real.is_dir():
            return ToolResult(_entries(real))
        if real.exists() and not real.is_file():
            raise TaskpError(f"cannot read {path}: it is not a regular file")
        with open(real, "rb") as file:
            start = file.read(SNIFF_BYTES)
            if as_image(start):
                return ToolResult(f"The image {path}.", [read_image(real)])
            if b"\0" in start:
                raise TaskpError(f"cannot read {path}: it is binary, or text in UTF-16")
            file.seek(0)
            with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
                lines = _lines(text)
                if context.run and context.run.secrets:
                    lines = _masked(lines, context.run.secrets)
                return ToolResult(_page(context, lines, max(offset, 1), limit))
    except OSError as error:
        raise TaskpError(f"cannot read {path}: {str(error.strerror).lower()}") from None


def _entries(directory: Path) -> str:
    with os.scandir(directory) as entries:
        names = sorted(entry.name + ("/" if entry.is_dir() else "") for entry in entries)
    return first_lines(names, _ENTRY_LIMIT, "Use glob to list a part.") or "[empty directory]"


def _lines(file: TextIO) -> Iterator[str]:
    """Each line, or the start of one that is too long to hold."""
    read_line = partial(file.readline, _LONGEST_LINE)
    while line := read_line():
        rest = line
        while rest and not rest.endswith("\n"):
            rest = read_line()
        yield line if rest is line or not rest else f"{line}\n"


def _masked(lines: Iterator[str], secrets: Secrets) -> Iterator[str]:
    """Masked as a stream, or a range of lines could show part of a secret that has several."""
    stream, held = secrets.stream(), b""
    while block := "".join(islice(lines, _LINES_AT_ONCE)):
        *whole, held = (held + stream.feed(block.encode())).split(b"\n")
        yield from (f"{each.decode(errors='replace')}\n" for each in whole)
    yield from (held + stream.flush()).decode(errors="replace").splitlines(keepends=True)


def _page(context: ToolContext, lines: Iterator[str], first: int, limit: int | None) -> str:
    kept: list[str] = []
    size = number = 0
    for number, line in enumerate(lines, 1):
        if number < first:
            if number % 100_000 == 0 and context.cancel.is_set:
                raise TaskpError("cancelled")
            continue
        if not kept and len(line) > ROOM:
            note = (
                f"[Line {number} is cut here. Search it with grep; offset={number + 1} continues.]"
            )
            return f"{line[:ROOM]}\n{note}"
        size += len(line)
        if len(kept) == limit or size > ROOM:
            note = (
                f"[Lines {first} to {number - 1}. There are more; continue with offset={number}.]"
            )
            return "".join(kept) + note
        kept.append(line)
    if number and not kept:
        raise TaskpError(f"offset {first} is past the end: the last line is {number}")
    return "".join(kept) or "[empty file]"
