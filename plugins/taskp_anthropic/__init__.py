"""Anthropic's Claude models, and any server that speaks its Messages API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Provider, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType

BASE_URL = "https://api.anthropic.com"
RESPELLED = {
    "reasoning_effort": 'output_config = { effort = "..." }',
    "max_completion_tokens": "max_tokens",
    "stop": "stop_sequences",
    "user": 'metadata = { user_id = "..." }',
    "parallel_tool_calls": 'tool_choice = { type = "auto", disable_parallel_tool_use = true }',
    "response_format": "output_schema in the skill",
}


@hookimpl
def taskp_providers() -> Iterator[Provider | ApiType]:
    from taskp.providers import ApiType

    stream, options = lazy("taskp_anthropic.messages:stream"), {"respelled": RESPELLED}
    yield ApiType(name="anthropic", stream=stream, options=options)
    yield Provider(
        name="anthropic",
        stream=stream,
        base_url=BASE_URL,
        key_env=["ANTHROPIC_API_KEY"],
        options={**options, "price_list": "anthropic"},
    )
