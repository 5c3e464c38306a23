"""Anthropic, OpenAI, Google, the Responses API and every other provider that litellm knows.

A provider plugin for one of these formats reuses `taskp_litellm.route:stream`, with the option
`prefix` as litellm spells it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Provider, Service, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType

PREFIXES = {"anthropic": "anthropic", "gemini": "gemini", "responses": "openai/responses"}
WELL_KNOWN = (
    "AZURE AZURE_AI AZURE_OPENAI CEREBRAS COHERE DASHSCOPE DATABRICKS DEEPINFRA DEEPSEEK "
    "FIREWORKS FIREWORKS_AI GROQ HUGGINGFACE MINIMAX MISTRAL NVIDIA_NIM OPENROUTER PERPLEXITY "
    "PERPLEXITYAI REPLICATE SAMBANOVA TOGETHER TOGETHERAI TOGETHER_AI XAI"
)
"""Providers whose `<NAME>_API_KEY` is kept from a model even when they are not in use."""


@hookimpl
def taskp_providers() -> Iterator[Provider | ApiType]:
    from taskp.providers import ApiType

    stream = lazy("taskp_litellm.route:stream")
    yield Provider(
        name="anthropic",
        stream=stream,
        base_url="https://api.anthropic.com",
        key_env=["ANTHROPIC_API_KEY"],
        options={"prefix": "anthropic", "context_tokens": 200_000},
    )
    yield Provider(
        name="openai",
        stream=stream,
        base_url="https://api.openai.com/v1",
        key_env=["OPENAI_API_KEY"],
        options={"prefix": "openai"},
    )
    yield Provider(
        name="google",
        stream=stream,
        base_url="https://generativelanguage.googleapis.com/v1beta",
        key_env=["GOOGLE_GENERATIVE_AI_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"],
        options={"prefix": "gemini", "context_tokens": 1_000_000},
    )
    for name, prefix in PREFIXES.items():
        yield ApiType(name=name, stream=stream, options={"prefix": prefix})
    keys = [f"{name}_API_KEY" for name in WELL_KNOWN.split()]
    keys += ["ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"]
    known = lazy("taskp_litellm.route:known_providers")
    yield ApiType(name="litellm", stream=stream, key_env=keys, providers=known)


@hookimpl
def taskp_services() -> Iterator[Service]:
    yield Service(name="litellm", open=lazy("taskp_litellm.session:WorkerSession"))
