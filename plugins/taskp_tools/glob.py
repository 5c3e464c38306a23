"""The `glob` tool."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from taskp.tools import ToolContext
from taskp_tools.access import require
from taskp_tools.paging import first_lines
from taskp_tools.walk import find_files, is_binary

FILE_LIMIT = 1000


def glob(context: ToolContext, pattern: str) -> str:
    """List the files whose paths match a glob, leaving out what .gitignore names.

    Binary files are listed only when the pattern gives their extension, as in `**/*.png`.

    Args:
        pattern: Such as `src/**/*.{ts,tsx}`. `**` stands for any number of directories.
    """
    any_kind = pattern.endswith(("*", "/"))
    skipped = 0

    def names() -> Iterator[str]:
        nonlocal skipped
        for name, path in find_files(context, pattern, partial(require, context, "glob")):
            if any_kind and is_binary(path):
                skipped += 1
            else:
                yield name

    found = first_lines(names(), FILE_LIMIT, "Narrow the pattern to see the rest.")
    note = f"\n[Binary files left out: {skipped:,}. Give an extension to list them.]"
    return (found or "[no files match]") + (note if skipped else "")
