"""The warning for a fence above a skill's first action."""

from __future__ import annotations

from functools import lru_cache

from taskp import Place, Problem
from taskp_markdown.blocks import blocks


@lru_cache(maxsize=1)  # Each action of a file asks in turn.
def preamble_warnings(preamble: str, start: Place) -> list[Problem]:
    """A warning for each fence there that looks like a step."""
    message = "this fence is in no action, so it never runs"
    hint = "move it into an action, or mark it `skip`."
    return [
        Problem(message, start.down(block.start), hint, "warning")
        for block in blocks(preamble)
        if block.is_step
    ]
