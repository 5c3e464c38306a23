"""One streamed request to Ollama's `/api/chat`, with a context window that fits it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from taskp import JSON
from taskp.providers import ChatRequest, ContextOverflowError, ProviderError
from taskp.transport import (
    call_chunk,
    chunk,
    content_parts,
    image_of,
    merged,
    post,
    strict_schema,
    usage_chunk,
)

ANSWER_TOKENS = 8192
IMAGE_TOKENS = 1500
BYTES_PER_TOKEN = (3, 5)
"""A low guess, to size the window, and a high one, to refuse what cannot fit."""
CHAT_PARAMETERS = {
    name: name for name in ("temperature", "top_p", "seed", "frequency_penalty", "presence_penalty")
} | {"max_tokens": "num_predict", "stop": "stop"}
"""What `options` calls these fields of Chat Completions."""


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send the request and yield its chunks."""
    headers = {"Authorization": f"Bearer {request.api_key}"} if request.api_key else {}
    root = (request.base_url or "").rstrip("/").removesuffix("/v1")
    request = replace(request, base_url=root, headers=headers | dict(request.headers))
    body = _body(request)
    state = request.resources.keep("ollama", lambda: {"largest": _largest(request), "window": 0})
    chosen = body["options"].get("num_ctx") or request.context_tokens
    largest = min(chosen or math.inf, state["largest"])
    most, least = (_tokens(body, ratio) for ratio in BYTES_PER_TOKEN)
    if least > largest:
        message = f"the prompt has over {least:,} tokens, and the model's window is {largest:,}"
        raise ContextOverflowError(message)
    # Ollama reloads the model for each new size, so the window only grows, and by doubling.
    wanted = chosen or 1 << (most + ANSWER_TOKENS).bit_length()
    while True:
        state["window"] = body["options"]["num_ctx"] = min(max(wanted, state["window"]), largest)
        try:
            yield from _chunks(post(request, "/api/chat", body, is_last=lambda e: e.get("done")))
            return
        except ContextOverflowError:
            if state["window"] >= largest or largest == math.inf:
                raise
            wanted = state["window"] * 2


def _largest(request: ChatRequest) -> float:
    """The window that the model was trained for. Ollama silently lowers a larger one to it."""
    try:
        (details,) = post(request, "/api/show", {"model": request.model})
    except ProviderError as error:
        if error.http_status == 404:
            error.hint = (
                f"run `ollama pull {request.model}`. If the server has only Chat Completions, "
                f'set api_type = "chat" and context_tokens in [ai.providers.{request.provider}].'
            )
        raise
    info = details.get("model_info") or {}
    tokens: float = info.get(f"{info.get('general.architecture')}.context_length", math.inf)
    return tokens


def _tokens(body: JSON, bytes_per_token: int) -> int:
    texts = [{**message, "images": ()} for message in body["messages"]]
    size = len(json.dumps([texts, body["tools"]], ensure_ascii=False).encode(errors="replace"))
    images = sum(len(message.get("images", ())) for message in body["messages"])
    return size // bytes_per_token + images * IMAGE_TOKENS


def _body(request: ChatRequest) -> JSON:
    parameters = dict(request.parameters)
    options = {n: parameters.pop(old) for old, n in CHAT_PARAMETERS.items() if old in parameters}
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    body: dict[str, JSON] = {"options": options, "truncate": False, "shift": False}
    if effort := parameters.pop("reasoning_effort", None):
        body["think"] = effort != "none" and effort
    # A format applies to every turn, which would rule out tool calls.
    if not request.tools and (schema := strict_schema(request.output_schema)):
        body["format"] = schema
    own = {"model": request.model, "messages": list(_messages(request)), "tools": request.tools}
    return merged(body, parameters) | own | {"stream": True}


def _messages(request: ChatRequest) -> Iterator[JSON]:
    names: dict[str, str] = {}
    for message in request.messages:
        parts = content_parts(message)
        text = "\n\n".join(part["text"] for part in parts if "text" in part)
        sent = {"role": message["role"], "content": text}
        if images := [image_of(part)[1] for part in parts if "text" not in part]:
            sent["images"] = images
        if thinking := message.get("reasoning_content"):
            sent["thinking"] = thinking
        if id := message.get("tool_call_id"):
            sent |= {"tool_call_id": id, "tool_name": names[id]}
        for call in message.get("tool_calls", ()):
            names[call["id"]] = call["function"]["name"]
            function = call["function"] | {"arguments": json.loads(call["function"]["arguments"])}
            sent.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
        yield sent


def _chunks(events: Iterable[JSON]) -> Iterator[JSON]:
    calls = 0
    for event in events:
        message = event.get("message") or {}
        yield chunk(content=message.get("content"), reasoning_content=message.get("thinking"))
        for call in message.get("tool_calls") or ():
            function, calls = call["function"], calls + 1
            yield call_chunk(calls, function["name"], function["arguments"], call.get("id"))
        if event.get("done"):
            yield usage_chunk(event.get("prompt_eval_count", 0), event.get("eval_count", 0))
            yield chunk(event.get("done_reason", "stop"))
