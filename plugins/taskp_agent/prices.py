"""What a model costs and how much it can read, from genai-prices' bundled data."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from importlib.util import find_spec

from taskp import JSON, Workspace

RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}
"""Our names for the prices of a million tokens, and genai-prices' names."""

Price = Mapping[str, JSON]
"""Each rate is a number, or pairs of a request's input tokens and the rate above them."""


def listing(workspace: Workspace, price_list: str, model: str) -> JSON:
    """The model's `window` and `prices`, if listed. `price_list` is a provider's name or URL.

    The data takes long to import, so the answer is cached for each installation of it.
    """
    spec = find_spec("genai_prices")
    assert spec and spec.origin
    installation = f"{spec.origin} {os.stat(spec.origin).st_ctime_ns}"
    name = f"price of {model} at {price_list}"
    return workspace.cache.get(name, installation, lambda: _look_up(price_list, model))


def current_price(listed: JSON) -> Price | None:
    """The last of the listed prices that applies now, else the first."""
    today, now = time.strftime("%Y-%m-%d %H:%M", time.gmtime()).split()
    prices = listed.get("prices", ())
    for price in reversed(prices):
        start, end = price.get("hours", ("00:00", "24:00"))
        in_hours = start <= now < end if start <= end else not end <= now < start
        if in_hours and price.get("since", "") <= today:
            return dict(price["rates"])
    return dict(prices[0]["rates"]) if prices else None


def cost(price: Price, counts: Mapping[str, int], cache_write_tokens: int) -> float:
    """One request's cost in US dollars."""

    def rate(name: str) -> float:
        value = price.get(name, price.get("input", 0) if name != "output" else 0)
        if isinstance(value, list):
            value = [usd for above, usd in value if counts["input_tokens"] > above][-1]
        return float(value)

    tokens = {
        "input": counts["input_tokens"] - counts["cached_tokens"] - cache_write_tokens,
        "cached_input": counts["cached_tokens"],
        "cache_write": cache_write_tokens,
        "output": counts["output_tokens"],
    }
    return sum(rate(name) * max(count, 0) for name, count in tokens.items()) / 1e6


def _look_up(price_list: str, model: str) -> JSON:
    from datetime import UTC, date, datetime

    from genai_prices import data_snapshot, types

    def rates(price: types.ModelPrice) -> JSON:
        found: dict[str, JSON] = {}
        for ours, theirs in RATES.items():
            if isinstance(value := getattr(price, theirs), types.TieredPrices):
                tiers = ([tier.start, float(tier.price)] for tier in value.tiers)
                found[ours] = [[-1, float(value.base)], *tiers]
            elif value is not None:
                found[ours] = float(value)
        return found

    def condition(when: JSON) -> JSON:
        if isinstance(when, types.TimeOfDateConstraint):
            ends = (when.start_time, when.end_time)
            moments = (datetime.combine(date.today(), end, end.tzinfo or UTC) for end in ends)
            return {"hours": [f"{moment.astimezone(UTC):%H:%M}" for moment in moments]}
        return {"since": when.start_date.isoformat()} if when else {}

    name, url = (None, price_list) if "://" in price_list else (price_list, None)
    try:
        _, info = data_snapshot.get_snapshot().find_provider_model(model, None, name, url)
    except LookupError:
        return {}
    prices = info.prices
    prices = prices if isinstance(prices, list) else [types.ConditionalPrice(prices=prices)]
    entries = [{**condition(each.constraint), "rates": rates(each.prices)} for each in prices]
    return {"window": info.context_window, "prices": entries}
