"""OpenAI's models, and any server that speaks its Responses API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Provider, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType

BASE_URL = "https://api.openai.com/v1"
RESPELLED = {
    "thinking": 'reasoning = { effort = "..." }',
    "response_format": "output_schema in the skill",
}


@hookimpl
def taskp_providers() -> Iterator[Provider | ApiType]:
    from taskp.providers import ApiType

    options = {"respelled": RESPELLED}
    yield ApiType(name="responses", stream=lazy("taskp_openai.responses:stream"), options=options)
    yield Provider(
        name="openai",
        stream=lazy("taskp_openai.responses:stream_or_chat"),
        base_url=BASE_URL,
        key_env=["OPENAI_API_KEY"],
        options={**options, "price_list": "openai"},
    )
