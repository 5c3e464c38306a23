"""Every other provider that litellm knows. It needs the extra `taskp[litellm]`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Service, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType

WELL_KNOWN = (
    "AZURE AZURE_AI AZURE_OPENAI CEREBRAS COHERE DASHSCOPE DATABRICKS DEEPINFRA DEEPSEEK "
    "FIREWORKS FIREWORKS_AI GROQ HUGGINGFACE MINIMAX MISTRAL NVIDIA_NIM OPENROUTER PERPLEXITY "
    "PERPLEXITYAI REPLICATE SAMBANOVA TOGETHER TOGETHERAI TOGETHER_AI XAI"
)
"""Providers whose `<NAME>_API_KEY` is kept from a model even when they are not in use."""


@hookimpl
def taskp_providers() -> Iterator[ApiType]:
    from taskp.providers import ApiType

    stream = lazy("taskp_litellm.route:stream")
    keys = [f"{name}_API_KEY" for name in WELL_KNOWN.split()]
    keys += ["ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"]
    known = lazy("taskp_litellm.route:known_providers")
    yield ApiType(name="litellm", stream=stream, key_env=keys, providers=known)


@hookimpl
def taskp_services() -> Iterator[Service]:
    yield Service(name="litellm", open=lazy("taskp_litellm.session:WorkerSession"))
