"""Chat Completions, with the cache markers that Claude models need."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from taskp import JSON
from taskp.providers import ChatRequest
from taskp.transport import content_parts
from taskp_openai_compat import chat

CACHE = {"cache_control": {"type": "ephemeral"}}


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send one request and yield its chunks."""
    if "anthropic/" in request.model:
        system, *history, last = request.messages
        shared, *rest = ({"type": "text", "text": text} for text in request.system_parts)
        system = system | {"content": [shared | CACHE, *rest]}
        if parts := content_parts(last):
            last = last | {"content": [*parts[:-1], parts[-1] | CACHE]}
        request = replace(request, messages=[system, *history, last])
    return chat.stream(request)
