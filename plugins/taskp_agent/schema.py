"""The shape of `[ai]` in config.toml."""

from __future__ import annotations

from typing import Annotated, Any, TypedDict

from taskp.validation import Meta, Positive


class ProviderSettings(TypedDict, total=False):
    """One `[ai.providers.<name>]` table."""

    api_key_env: Annotated[str, Meta(description="The variable that holds the key.")]
    base_url: Annotated[str, Meta(pattern=r"^https?://", description="Often ends in /v1.")]
    default_model: Annotated[str, Meta(description="The model, when this is the default provider.")]
    api_type: Annotated[str, Meta(description="chat, responses, anthropic or gemini.")]
    context_tokens: Annotated[Positive, Meta(description="The size of the model's context.")]
    parameters: Annotated[dict[str, Any], Meta(description="Fields for each request's body.")]


Providers = dict[str, ProviderSettings]
Retries = Annotated[int, Meta(ge=0, le=100)]
