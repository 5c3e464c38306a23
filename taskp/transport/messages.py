"""Reading Chat Completions messages and making its chunks."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from taskp.providers import ChatRequest, ProviderError
from taskp.records import JSON


def chunk(finish_reason: str | None = None, **delta: JSON) -> JSON:
    """A chunk with a piece of `content`, `reasoning_content` or `refusal`, or the finish reason."""
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def call_chunk(index: int, name: str, arguments: JSON, id: str | None = None) -> JSON:
    """A chunk with one whole tool call. `arguments` is an object or its JSON text."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": name, "arguments": text}
    return chunk(tool_calls=[{"index": index, "id": id, "function": function}])


def usage_chunk(input: int, output: int, cached: int = 0, cache_write: int = 0) -> JSON:
    """A chunk with the token counts so far. `input` includes `cached` and `cache_write`."""
    details = {"cached_tokens": cached, "cache_write_tokens": cache_write}
    usage = {"prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": details}
    return {"usage": usage}


def native_chunk(request: ChatRequest, items: Sequence[JSON]) -> JSON:
    """A chunk that stores the turn in the provider's own form, for `native_items` to return."""
    return chunk(native={"model": f"{request.provider}/{request.model}", "items": list(items)})


def native_items(request: ChatRequest, message: JSON) -> list[JSON] | None:
    """What `native_chunk` stored with an assistant message. None if another model wrote it."""
    native = message.get("native") or {}
    is_own = native.get("model") == f"{request.provider}/{request.model}"
    return list(native.get("items", ())) if is_own else None


def content_parts(message: JSON) -> list[JSON]:
    """A message's content as `text` and `image_url` parts, without blank texts."""
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part for part in parts if "text" not in part or part["text"].strip()]


def image_of(part: JSON) -> tuple[str, str]:
    """The media type and the base64 data of an `image_url` part."""
    url = part.get("image_url", {}).get("url", "")
    media_type, found, data = url.removeprefix("data:").partition(";base64,")
    if not found:
        raise ProviderError("this provider takes only text, and images that are data: URLs")
    return media_type, data


def merged(base: Mapping[str, JSON], over: Mapping[str, JSON]) -> dict[str, JSON]:
    """`base` with `over` laid on it, table by table, as for the user's `parameters`."""
    both = (name for name in over if all(isinstance(t.get(name), dict) for t in (base, over)))
    return {**base, **over, **{name: merged(base[name], over[name]) for name in both}}
