"""Matching names as people type them, and making names that model providers accept."""

from __future__ import annotations

import re
from collections.abc import Collection

from taskp.cache import digest


def fold_name(name: str) -> str:
    """What all spellings of a name share: letter case does not count, and `-` is `_`."""
    return name.strip().casefold().replace("-", "_")


def match_name(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that `name` means, ignoring case and `-` for `_`. None if ambiguous."""
    if name in names:
        return str(name)
    alike = [known for known in names if fold_name(known) == fold_name(name)]
    return alike[0] if len(alike) == 1 else None


def safe_tool_name(name: str, *identity: str) -> str:
    """`name` in the 64 letters, digits, `_` and `-` that providers allow for a tool.

    It ends in a hash of `identity`, so two different tools never get the same name.
    """
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{digest(*identity)[:8]}"
