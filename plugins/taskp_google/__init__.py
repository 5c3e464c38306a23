"""Google's Gemini models, and any server that speaks the Gemini API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Provider, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType

RESPELLED = {
    "reasoning_effort": 'generationConfig.thinkingConfig.thinkingLevel = "..."',
    "thinking": "generationConfig.thinkingConfig.thinkingBudget = ...",
    "thinkingConfig": "generationConfig.thinkingConfig",
    "max_completion_tokens": "max_tokens",
    "stop": "generationConfig.stopSequences",
    "seed": "generationConfig.seed",
    "top_k": "generationConfig.topK",
    "frequency_penalty": "generationConfig.frequencyPenalty",
    "presence_penalty": "generationConfig.presencePenalty",
    "safety_settings": "safetySettings",
    "tool_choice": "toolConfig.functionCallingConfig",
    "response_format": "output_schema in the skill",
}


@hookimpl
def taskp_providers() -> Iterator[Provider | ApiType]:
    from taskp.providers import ApiType

    stream, options = lazy("taskp_google.gemini:stream"), {"respelled": RESPELLED}
    yield ApiType(name="gemini", stream=stream, options=options)
    yield Provider(
        name="google",
        stream=stream,
        base_url="https://generativelanguage.googleapis.com/v1beta",
        key_env=["GOOGLE_GENERATIVE_AI_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"],
        options={**options, "price_list": "google"},
    )
