"""Counting tokens and refused calls, for a run and every run above it."""

from __future__ import annotations

from collections import Counter
from threading import Lock
from typing import TYPE_CHECKING

from taskp import JSON

if TYPE_CHECKING:
    from taskp import Run

# Child runs that go side by side add to the same parent.
_LOCK = Lock()


def counted(usage: JSON) -> dict[str, int]:
    """One request's Chat Completions `usage` under our names."""
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return {
        "requests": 1,
        "input_tokens": int(usage.get("prompt_tokens") or 0),
        "output_tokens": int(usage.get("completion_tokens") or 0),
        "cached_tokens": int(cached or usage.get("cached_tokens") or 0),
    }


def record_usage(run: Run | None, counts: dict[str, int]) -> None:
    """Add to `usage` in the result of the run, and of those above it."""
    with _LOCK:
        while run:
            before = run.extra.get("usage", {})
            run.extra["usage"] = {name: before.get(name, 0) + n for name, n in counts.items()}
            run = run.parent


def record_refusals(run: Run | None, calls: list[str]) -> None:
    """Add to `refused_calls` in the result of the run, and of those above it."""
    with _LOCK:
        while run:
            run.extra.setdefault("refused_calls", []).extend(calls)
            run = run.parent


def usage_line(model: str, counts: Counter[str]) -> str:
    """What a step cost, for a person."""
    line = f"{model}: {counts['requests']} request{'s' * (counts['requests'] != 1)}"
    if counts["input_tokens"] or counts["output_tokens"]:
        cached = f" ({counts['cached_tokens']:,} cached)" if counts["cached_tokens"] else ""
        line += f", {counts['input_tokens']:,} tokens in{cached}, {counts['output_tokens']:,} out"
    return line
