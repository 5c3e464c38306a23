"""One streamed request to the Gemini API."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import quote

from taskp import JSON
from taskp.providers import ChatRequest, ProviderError, error_for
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

CHAT_PARAMETERS = {"max_tokens": "maxOutputTokens", "temperature": "temperature", "top_p": "topP"}
"""What `generationConfig` calls these fields of Chat Completions."""
FINISH_REASONS = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "CONTINUATION": "length",
    "MALFORMED_FUNCTION_CALL": "error",
    "MALFORMED_RESPONSE": "error",
    "UNEXPECTED_TOOL_CALL": "error",
}
UNSIGNED = "skip_thought_signature_validator"
"""What Gemini takes as the signature of a call that another model made."""


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send the request and yield its chunks."""
    model = quote(request.model.removeprefix("models/"), safe="")
    path = f"/models/{model}:streamGenerateContent?alt=sse"
    headers = {"x-goog-api-key": request.api_key} if request.api_key else {}
    return _chunks(request, post(request, path, _body(request), headers=headers, classify=_error))


def _body(request: ChatRequest) -> JSON:
    system, *history = request.messages
    parameters = dict(request.parameters)
    config = {new: parameters.pop(old) for old, new in CHAT_PARAMETERS.items() if old in parameters}
    if schema := strict_schema(request.output_schema):
        config |= {"responseMimeType": "application/json", "responseJsonSchema": schema}
    body: dict[str, JSON] = {"systemInstruction": {"parts": [{"text": system["content"]}]}}
    if config:
        body["generationConfig"] = config
    if request.tools:
        declarations = [_declaration(**tool["function"]) for tool in request.tools]
        body["tools"] = [{"functionDeclarations": declarations}]
    return merged(body, parameters) | {"contents": list(_contents(request, history))}


def _declaration(name: str, description: str, parameters: JSON) -> JSON:
    return {"name": name, "description": description, "parametersJsonSchema": parameters}


def _contents(request: ChatRequest, history: Iterable[JSON]) -> Iterator[JSON]:
    calls: dict[str, JSON] = {}
    for role, messages in groupby(history, lambda message: message["role"]):
        parts: list[JSON] = []
        for message in messages:
            if role == "tool":
                call = calls[message["tool_call_id"]]
                result = {key: call[key] for key in ("id", "name") if key in call}
                result["response"] = {"output": message["content"]}
                parts.append({"functionResponse": result})
                continue
            native = native_items(request, message)
            own = _parts(message) if native is None else native
            made = [part["functionCall"] for part in own if "functionCall" in part]
            ids = [call["id"] for call in message.get("tool_calls", ())]
            calls = dict(zip(ids, made, strict=True))
            parts += own
        if parts:
            yield {"role": "model" if role == "assistant" else "user", "parts": parts}


def _parts(message: JSON) -> list[JSON]:
    parts: list[JSON] = []
    for part in content_parts(message):
        if "text" in part:
            parts.append({"text": part["text"]})
        else:
            media_type, data = image_of(part)
            parts.append({"inlineData": {"mimeType": media_type, "data": data}})
    for function in (call["function"] for call in message.get("tool_calls", ())):
        call = {"name": function["name"], "args": json.loads(function["arguments"])}
        parts.append({"functionCall": call, "thoughtSignature": UNSIGNED})
    return parts


def _chunks(request: ChatRequest, events: Iterable[JSON]) -> Iterator[JSON]:
    parts: list[JSON] = []
    reason = None
    for event in events:
        if usage := event.get("usageMetadata"):
            yield _usage(usage)
        if blocked := event.get("promptFeedback", {}).get("blockReason"):
            raise ProviderError(f"the provider blocked the prompt ({blocked})")
        for candidate in event.get("candidates", ())[:1]:
            reason = candidate.get("finishReason") or reason
            for part in candidate.get("content", {}).get("parts", ()):
                if call := part.get("functionCall"):
                    yield call_chunk(len(parts), call["name"], call.get("args", {}), call.get("id"))
                elif text := part.get("text"):
                    yield chunk(**{"reasoning_content" if part.get("thought") else "content": text})
                parts.append(part)
    if reason:
        yield native_chunk(request, list(_joined(parts)))
        yield chunk(FINISH_REASONS.get(reason, reason))


def _joined(parts: Iterable[JSON]) -> Iterator[JSON]:
    """Each run of streamed text as one part. A part that has a signature stays as it came."""
    for (is_text, thought), group in groupby(
        parts, lambda part: (part.keys() <= {"text", "thought"}, part.get("thought"))
    ):
        if not is_text:
            yield from group
        elif text := "".join(part.get("text", "") for part in group):
            yield {"text": text, "thought": True} if thought else {"text": text}


def _usage(usage: JSON) -> JSON:
    output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
    cached = usage.get("cachedContentTokenCount", 0)
    return usage_chunk(usage.get("promptTokenCount", 0), output, cached)


def _error(status: int, body: JSON, retry_after: str | None) -> ProviderError:
    """A rate limit says in its details how long to wait, and whether it is the day's."""
    match body:
        case {"error": {"details": list(details)}} | [{"error": {"details": list(details)}}]:
            for detail in details:
                retry_after = detail.get("retryDelay", "").removesuffix("s") or retry_after
                if any("PerDay" in v.get("quotaId", "") for v in detail.get("violations", ())):
                    message = error_for(status, body).message
                    return ProviderError(message, hint="the daily quota is used up.")
    return error_for(status, body, retry_after)
