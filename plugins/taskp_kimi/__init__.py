"""Moonshot's Kimi models, by the token (`kimi`) and on the coding plan (`kimi-coding`)."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Provider, hookimpl, lazy
from taskp_anthropic import RESPELLED


@hookimpl
def taskp_providers() -> Iterator[Provider]:
    yield Provider(
        name="kimi",
        stream=lazy("taskp_kimi.chat:stream"),
        base_url="https://api.moonshot.ai/v1",
        key_env=["MOONSHOT_API_KEY"],
        options={"price_list": "moonshotai"},
    )
    # The plan's Chat route admits only the clients on Moonshot's list; its Messages route is open.
    yield Provider(
        name="kimi-coding",
        stream=lazy("taskp_kimi.chat:stream_messages"),
        base_url="https://api.kimi.com/coding",
        key_env=["KIMI_API_KEY"],
        default_model="kimi-for-coding",
        options={"respelled": RESPELLED, "parameters": {"max_tokens": 32_768}, "price_list": None},
    )
