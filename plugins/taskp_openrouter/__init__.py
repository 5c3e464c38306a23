"""OpenRouter, which serves many makers' models through Chat Completions."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Provider, hookimpl, lazy


@hookimpl
def taskp_providers() -> Iterator[Provider]:
    yield Provider(
        name="openrouter",
        stream=lazy("taskp_openrouter.chat:stream"),
        base_url="https://openrouter.ai/api/v1",
        key_env=["OPENROUTER_API_KEY"],
        options={"price_list": "openrouter", "respelled": {"thinking": "reasoning"}},
    )
