"""One streamed Chat Completions request."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from taskp import JSON
from taskp.providers import ChatRequest, ProviderError, error_for
from taskp.transport import post, strict_schema


def stream(
    request: ChatRequest,
    classify: Callable[[int, JSON, str | None], ProviderError] = error_for,
) -> Iterator[JSON]:
    """Send the request and yield its chunks. `classify` makes errors, as `error_for` does."""
    body: dict[str, JSON] = {"stream_options": {"include_usage": True}}
    if request.tools:
        body["tools"] = request.tools
    # Many servers enforce a format on every turn, which would rule out tool calls.
    elif schema := strict_schema(request.output_schema, all_required=True):
        format = {"name": "answer", "schema": schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": format}
    messages = [{k: v for k, v in each.items() if k != "native"} for each in request.messages]
    body |= {**request.parameters, "model": request.model, "messages": messages, "stream": True}
    headers = {"Authorization": f"Bearer {request.api_key}"} if request.api_key else {}
    has_choices, event = False, None
    for event in post(request, "/chat/completions", body, headers=headers, classify=classify):
        has_choices |= "choices" in event
        match event:
            case {"choices": [{"message": message} as choice]} if "delta" not in choice:
                # A whole completion, from a server that does not stream.
                yield event | {"choices": [choice | {"delta": message}]}
            case _:
                yield event
    if event and not has_choices:  # Some servers report a wrong path under HTTP 200.
        raise classify(200, event, None)
