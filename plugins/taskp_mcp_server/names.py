"""Names as MCP clients accept them, and the patterns that choose among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import NamedTuple

from taskp import safe_tool_name

WAIT, CANCEL, RESUME = RUN_TOOLS = ("taskp_wait", "taskp_cancel", "taskp_resume")

# MCP allows more, but clients pass names on to model providers, which do not.
_LONGEST = 64
_FOREIGN = re.compile(r"[^A-Za-z0-9_-]")


def wire_name(ref: str) -> str:
    """`task:add` as `task__add`. A name that cannot be sent as it is gets `marked_name`."""
    name = ref.replace(":", "__")
    return marked_name(ref) if len(name) > _LONGEST or _FOREIGN.search(name) else name


def marked_name(ref: str) -> str:
    """A name that resembles `ref` and that no other `ref` gets."""
    return safe_tool_name(ref.replace(":", "__"), ref)


def matches(pattern: str, ref: str) -> bool:
    """Whether a shell pattern fits `ref` or a skill that contains it, by name or by tool name."""
    # A file system that ignores case would otherwise offer a way round --deny.
    pattern = pattern.casefold()
    return any(
        fnmatchcase(name.casefold(), pattern)
        for holder in accumulate(ref.split(":"), lambda above, name: f"{above}:{name}")
        for name in (holder, wire_name(holder))
    )


class Selection(NamedTuple):
    """The patterns of --allow and --deny."""

    allow: Sequence[str] = ()
    deny: Sequence[str] = ()

    def admits(self, ref: str, *, imported: bool = False) -> bool:
        """Whether `ref` is offered. What is imported must be allowed by a pattern."""
        if any(matches(pattern, ref) for pattern in self.deny):
            return False
        return any(matches(p, ref) for p in self.allow) if self.allow else not imported

    def asks_for(self, name: str) -> bool:
        """Whether --allow names this skill or something in it."""
        skills = [re.split(":|__", pattern)[0] for pattern in self.allow]
        return bool(skills) and Selection([*skills, *self.allow], self.deny).admits(name)
