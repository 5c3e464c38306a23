"""Chat Completions, with z.ai's own error codes."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import JSON
from taskp.providers import ChatRequest, ProviderError, error_for
from taskp_openai_compat import chat

FINAL = {
    "1113": "the account has no balance. A coding plan's key needs the provider zai-coding.",
    "1308": "the plan's quota is used up until the time that the message gives.",
}
"""These come as a 429, but no short wait helps."""


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send one request and yield its chunks."""
    return chat.stream(request, _classify)


def _classify(status: int, body: JSON, retry_after: str | None) -> ProviderError:
    error = error_for(status, body, retry_after)
    match body:
        case {"error": {"code": code}} if str(code) in FINAL:
            return ProviderError(error.message, hint=FINAL[str(code)])
    return error
