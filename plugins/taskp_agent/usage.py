"""Counting tokens, cost and refused calls, for a run and every run above it."""

from __future__ import annotations

from collections.abc import Mapping
from threading import Lock
from typing import TYPE_CHECKING

from taskp import JSON
from taskp_agent.prices import Price, cost

if TYPE_CHECKING:
    from taskp import Run

# Child runs that run in parallel add to the same parent.
_LOCK = Lock()


def counted(usage: JSON, price: Price | None = None) -> dict[str, JSON]:
    """One request's Chat Completions `usage` under our names, and its cost if that is known."""
    details = usage.get("prompt_tokens_details") or {}
    counts: dict[str, JSON] = {
        "requests": 1,
        "input_tokens": int(usage.get("prompt_tokens") or 0),
        "output_tokens": int(usage.get("completion_tokens") or 0),
        "cached_tokens": int(details.get("cached_tokens") or usage.get("cached_tokens") or 0),
    }
    if price is not None and (counts["input_tokens"] or counts["output_tokens"]):
        written = details.get("cache_write_tokens") or details.get("cache_creation_tokens") or 0
        counts["cost_usd"] = cost(price, counts, written)
    return counts


def added(total: Mapping[str, float], counts: Mapping[str, float]) -> dict[str, float]:
    """The sum. It has `cost_usd` only while every request has one, since a part would mislead."""
    names = [name for name in counts if name in total or not total]
    return {name: round(total.get(name, 0) + counts[name], 9) for name in names}


def record_usage(run: Run | None, counts: Mapping[str, float]) -> None:
    """Add to `usage` in the result of the run, and of those above it."""
    with _LOCK:
        while run:
            run.extra["usage"] = added(run.extra.get("usage", {}), counts)
            run = run.parent


def record_refusals(run: Run | None, calls: list[str]) -> None:
    """Add to `refused_calls` in the result of the run, and of those above it."""
    with _LOCK:
        while run:
            run.extra.setdefault("refused_calls", []).extend(calls)
            run = run.parent


def usage_line(model: str, counts: Mapping[str, float]) -> str:
    """What a step cost, for a person."""
    line = f"{model}: {counts['requests']} request{'s' if counts['requests'] != 1 else ''}"
    if counts["input_tokens"] or counts["output_tokens"]:
        cached = f" ({counts['cached_tokens']:,} cached)" if counts["cached_tokens"] else ""
        line += f", {counts['input_tokens']:,} tokens in{cached}, {counts['output_tokens']:,} out"
    return f"{line}, {dollars(counts['cost_usd'])}" if "cost_usd" in counts else line


def dollars(usd: float) -> str:
    """An amount, with four decimals where cents would hide it."""
    return f"${usd:,.2f}" if usd >= 1 or usd == round(usd, 2) else f"${usd:.4f}"
