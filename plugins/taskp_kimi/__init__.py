"""Moonshot's Kimi models, by the token (`kimi`) and on the coding plan (`kimi-coding`)."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Provider, hookimpl, lazy


@hookimpl
def taskp_providers() -> Iterator[Provider]:
    yield Provider(
        name="kimi",
        stream=lazy("taskp_openai_compat.chat:stream"),
        base_url="https://api.moonshot.ai/v1",
        key_env=["MOONSHOT_API_KEY"],
    )
    # The plan's Chat route admits only the clients on Moonshot's list; its Messages route is open.
    yield Provider(
        name="kimi-coding",
        stream=lazy("taskp_litellm.route:stream"),
        base_url="https://api.kimi.com/coding",
        key_env=["KIMI_API_KEY"],
        default_model="kimi-for-coding",
        options={"prefix": "anthropic", "parameters": {"max_tokens": 32_768}},
    )
