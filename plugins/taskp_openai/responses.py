"""One streamed request to the Responses API, which is told to store nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from taskp import JSON, digest
from taskp.providers import ChatRequest, ProviderError, error_for
from taskp.transport import (
    call_chunk,
    chunk,
    content_parts,
    merged,
    native_chunk,
    native_items,
    post,
    strict_schema,
    usage_chunk,
)
from taskp_openai import BASE_URL

CLOSING = ("response.completed", "response.incomplete", "response.failed")
CHAT_PARAMETERS = {
    "max_tokens": ("max_output_tokens",),
    "max_completion_tokens": ("max_output_tokens",),
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
}
"""Where the Responses API has these fields of Chat Completions."""


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send the request and yield its chunks."""
    events = post(
        request,
        "/responses",
        _body(request),
        headers={"Authorization": f"Bearer {request.api_key}"} if request.api_key else {},
        is_last=lambda event: event.get("type") in CLOSING,
    )
    return _chunks(request, events)


def stream_or_chat(request: ChatRequest) -> Iterator[JSON]:
    """The same, but through Chat Completions where another `base_url` has no Responses API."""
    missing: set[str] = request.resources.keep("missing APIs", set)
    if not missing:
        try:
            yield from stream(request)
            return
        except ProviderError as error:
            if request.base_url == BASE_URL or error.http_status not in (404, 405, 501):
                raise
            missing.add("responses")
    from taskp_openai_compat import chat

    yield from chat.stream(request)


def _body(request: ChatRequest) -> JSON:
    system, *history = request.messages
    body: dict[str, JSON] = {
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "instructions": system["content"],
        # Requests with one key are routed to the same cache.
        "prompt_cache_key": digest(request.system_parts[0]),
    }
    if request.tools:
        # Without `strict: false`, the server would make every optional argument required.
        body["tools"] = [
            {"type": "function", **tool["function"], "strict": False} for tool in request.tools
        ]
    if schema := strict_schema(request.output_schema, all_required=True):
        format = {"type": "json_schema", "name": "answer", "schema": schema, "strict": True}
        body["text"] = {"format": format}
    for name, value in request.parameters.items():
        for key in reversed(CHAT_PARAMETERS.get(name, (name,))):
            value = {key: value}
        body = merged(body, value)
    items = [item for message in history for item in _items(request, message)]
    return body | {"model": request.model, "input": items, "stream": True}


def _items(request: ChatRequest, message: JSON) -> Iterator[JSON]:
    if message["role"] == "tool":
        id, output = message["tool_call_id"], message["content"]
        yield {"type": "function_call_output", "call_id": id, "output": output}
    elif message["role"] == "user":
        yield {"role": "user", "content": [_part(part) for part in content_parts(message)]}
    elif (native := native_items(request, message)) is not None:
        yield from native
    else:
        if message["content"]:
            yield {"role": "assistant", "content": message["content"]}
        for call in message.get("tool_calls", ()):
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: JSON) -> JSON:
    if "text" in part:
        return {"type": "input_text", "text": part["text"]}
    return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def _chunks(request: ChatRequest, events: Iterable[JSON]) -> Iterator[JSON]:
    items: list[JSON] = []
    field, streamed = "content", False
    for event in events:
        match event:
            case {"type": "response.output_item.added", "item": item}:
                field = "reasoning_content" if _is_commentary(item) else "content"
                if streamed and _is_answer(item):
                    yield chunk(content="\n\n")
            case {"type": "response.output_text.delta", "delta": text}:
                streamed |= field == "content"
                yield chunk(**{field: text})
            case {
                "type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta",
                "delta": text,
            }:
                yield chunk(reasoning_content=text)
            case {"type": "response.output_item.done", "item": item}:
                items.append(item)
            case {"type": kind, "response": response} if kind in CLOSING:
                if usage := response.get("usage"):
                    yield _usage(usage)
                if kind == "response.failed":
                    raise error_for(200, response.get("error") or "the response failed")
                items = items or response.get("output") or []
                yield from _turn(request, items, streamed)
                yield chunk(_finish_reason(kind, response, items))


def _turn(request: ChatRequest, items: list[JSON], streamed: bool) -> Iterator[JSON]:
    for index, item in enumerate(items):
        if item["type"] == "function_call":
            yield call_chunk(index, item["name"], item["arguments"], item["call_id"])
        for part in item["content"] if _is_answer(item) else ():
            if part["type"] == "refusal":
                yield chunk(refusal=part.get("refusal") or "no reason given")
            elif not streamed:
                yield chunk(content=part.get("text"))
    yield native_chunk(request, items)


def _finish_reason(kind: str, response: JSON, items: list[JSON]) -> str:
    if kind == "response.incomplete" or response.get("status", "completed") != "completed":
        reason = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
        return "length" if reason == "max_output_tokens" else str(reason)
    if any(item["type"] == "function_call" for item in items):
        return "tool_calls"
    only_commentary = any(map(_is_commentary, items)) and not any(map(_is_answer, items))
    return "commentary" if only_commentary else "stop"


def _is_commentary(item: JSON) -> bool:
    return bool(item.get("phase") == "commentary")


def _is_answer(item: JSON) -> bool:
    return item["type"] == "message" and not _is_commentary(item)


def _usage(usage: JSON) -> JSON:
    details = usage.get("input_tokens_details") or {}
    cached, written = (details.get(f"{kind}_tokens") or 0 for kind in ("cached", "cache_write"))
    return usage_chunk(usage["input_tokens"], usage["output_tokens"], cached, written)
