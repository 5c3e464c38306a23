"""The shape of `[ai]` in config.toml."""

from typing import Annotated, Any, NotRequired, TypedDict

from taskp.validation import Meta, Positive

Dollars = Annotated[float, Meta(ge=0)]


class Price(TypedDict):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: NotRequired[Dollars]
    cache_write: NotRequired[Dollars]


class Budget(TypedDict, total=False):
    """The most that a run may spend on models."""

    usd: Annotated[float, Meta(gt=0, description="US dollars.")]
    tokens: Annotated[Positive, Meta(description="Input and output tokens.")]
    steps: Annotated[Positive, Meta(description="Requests to a model.")]


class ProviderSettings(TypedDict, total=False):
    """One `[ai.providers.<name>]` table."""

    api_key_env: Annotated[str, Meta(description="The environment variable with the API key.")]
    base_url: Annotated[str, Meta(pattern=r"^https?://", description="Often ends in /v1.")]
    default_model: Annotated[str, Meta(description="The model, when this is the default provider.")]
    api_type: Annotated[str, Meta(description="chat, responses, anthropic, gemini or ollama.")]
    context_tokens: Annotated[Positive, Meta(description="The size of the model's context.")]
    parameters: Annotated[dict[str, Any], Meta(description="Fields for each request's body.")]
    headers: Annotated[dict[str, str], Meta(description="HTTP headers; ${NAME} is a variable.")]
    prices: Annotated[dict[str, Price], Meta(description="USD per million tokens, by model.")]


Providers = dict[str, ProviderSettings]
Retries = Annotated[int, Meta(ge=0, le=100)]
