"""One streamed request to the Messages API."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from taskp import JSON
from taskp.providers import ChatRequest
from taskp.transport import (
    call_chunk,
    chunk,
    content_parts,
    image_of,
    merged,
    native_chunk,
    native_items,
    post,
    strict_schema,
    usage_chunk,
)
from taskp_anthropic import BASE_URL

VERSION = "2023-06-01"
"""Compatible servers know only this one, and later ones take no `temperature`."""
MAX_TOKENS = 64_000
"""The API requires a limit. This is the largest that every current model takes."""
CACHE = {"cache_control": {"type": "ephemeral"}}
FINISH_REASONS = {"tool_use": "tool_calls", "schema_enforcement_failed": "error"}
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send the request and yield its chunks."""
    has_version = (request.base_url or "").partition("?")[0].rstrip("/").endswith("/v1")
    headers = {"anthropic-version": VERSION}
    if request.api_key:
        headers["x-api-key"] = request.api_key
    events = post(
        request,
        "/messages" if has_version else "/v1/messages",
        _body(request),
        headers=headers,
        is_last=lambda event: event.get("type") == "message_stop",
    )
    return _chunks(request, events)


def _body(request: ChatRequest) -> JSON:
    blocks: list[JSON] = [{"type": "text", "text": text} for text in request.system_parts]
    messages: list[JSON] = []
    for message in request.messages[1:]:
        role = "assistant" if message["role"] == "assistant" else "user"
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += _blocks(request, message)
        elif content := _blocks(request, message):
            messages.append({"role": role, "content": content})
    # One marker for what other runs share, and one that moves with the conversation.
    blocks[0] |= CACHE
    messages[-1]["content"][-1] = messages[-1]["content"][-1] | CACHE
    body: dict[str, JSON] = {"max_tokens": MAX_TOKENS, "system": blocks}
    if request.tools:
        # Without it a long call is one long silence. Compatible servers may not know the field.
        eager = {"eager_input_streaming": True} if request.base_url == BASE_URL else {}
        body["tools"] = [_tool(tool["function"]) | eager for tool in request.tools]
    if schema := strict_schema(request.output_schema):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    body = merged(body, request.parameters)
    return body | {"model": request.model, "messages": messages, "stream": True}


def _tool(function: JSON) -> JSON:
    # The API refuses these at the top of a schema. The tool still checks its arguments.
    combined = ("anyOf", "oneOf", "allOf")
    schema = {key: value for key, value in function["parameters"].items() if key not in combined}
    return {
        "name": function["name"],
        "description": function["description"],
        "input_schema": schema,
    }


def _blocks(request: ChatRequest, message: JSON) -> list[JSON]:
    if message["role"] == "tool":
        id, content = message["tool_call_id"], message["content"]
        return [{"type": "tool_result", "tool_use_id": id, "content": content}]
    if (native := native_items(request, message)) is not None:
        return native
    blocks = [part if "text" in part else _image(part) for part in content_parts(message)]
    for call in message.get("tool_calls", ()):
        name, arguments = call["function"]["name"], _object(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return blocks


def _image(part: JSON) -> JSON:
    media_type, data = image_of(part)
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _object(text: str) -> JSON:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def _chunks(request: ChatRequest, events: Iterable[JSON]) -> Iterator[JSON]:
    blocks: dict[int, JSON] = {}
    pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    usage: dict[str, JSON] = {}
    reason = "none"
    for event in events:
        match event:
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = block
                yield chunk(content=block.get("text"), reasoning_content=block.get("thinking"))
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                if field := _DELTAS.get(delta.get("type")):
                    pieces[index][field].append(delta[field])
                    yield chunk(content=delta.get("text"), reasoning_content=delta.get("thinking"))
            case {"type": "message_start", "message": {"usage": dict(counts)}}:
                yield _usage(usage, counts)
            case {"type": "message_delta", "delta": delta}:
                reason = delta.get("stop_reason") or reason
                if explanation := (delta.get("stop_details") or {}).get("explanation"):
                    yield chunk(refusal=explanation)
                if counts := event.get("usage"):
                    yield _usage(usage, counts)
            case {"type": "message_stop"}:
                yield from _turn(request, blocks, pieces)
                yield chunk(FINISH_REASONS.get(reason, reason))


def _turn(
    request: ChatRequest, blocks: dict[int, JSON], pieces: dict[int, dict[str, list[str]]]
) -> Iterator[JSON]:
    for index, block in blocks.items():
        texts = {field: "".join(each) for field, each in pieces[index].items()}
        if arguments := texts.pop("partial_json", ""):
            block["input"] = _object(arguments)
        block |= {field: (block.get(field) or "") + text for field, text in texts.items()}
        if block["type"] == "tool_use":
            arguments = arguments or block.setdefault("input", {})
            yield call_chunk(index, block["name"], arguments, block["id"])
    # The API may send a blank text block, but refuses to take one back.
    yield native_chunk(request, [b for b in blocks.values() if b.get("text", "-").strip()])


def _usage(usage: dict[str, JSON], counts: JSON) -> JSON:
    usage |= {name: count for name, count in counts.items() if count}
    read, written = (usage.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
    total = usage.get("input_tokens", 0) + read + written
    return usage_chunk(total, usage.get("output_tokens", 0), read, written)
