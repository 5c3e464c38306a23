"""A scripted reply, and how each of four protocols streams it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Literal

from taskp.records import JSON, record

SIGNATURE = "c2lnbmF0dXJl"
"""The opaque value that goes with reasoning, which a client has to send back."""


@record
class Call:
    """A tool call. `arguments` that are text are sent as they stand."""

    name: str
    """The tool."""
    arguments: Mapping[str, JSON] | str = ""
    """Its arguments."""

    @property
    def text(self) -> str:
        """The arguments as JSON."""
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def call(name: str, /, **arguments: JSON) -> Call:
    """A tool call for a script."""
    return Call(name=name, arguments=arguments)


@record
class Reply:
    """One reply in full detail."""

    text: str = ""
    """The answer."""
    calls: Sequence[Call] = ()
    """The tool calls."""
    reasoning: str = ""
    """The reasoning before the answer."""
    finish: str | None = None
    """A Chat `finish_reason`. None: `stop`, or `tool_calls` if there are any."""
    end: Literal["finish", "cut", "drop", "stall"] = "finish"
    """Instead of finishing, the stream can end early, lose its connection, or fall silent."""
    input_tokens: int = 10
    """The input tokens to report."""
    output_tokens: int = 5
    """The output tokens to report."""
    cached_tokens: int = 0
    """The cached tokens to report."""
    status: int = 200
    """The HTTP status."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Extra HTTP headers."""
    body: JSON = None
    """JSON to send in place of a stream."""
    events: Iterable[JSON | bytes] | None = None
    """The whole stream, for a quirk: each event's data, or raw bytes. A generator can pace it."""


def events_for(path: str, reply: Reply, turn: int) -> Iterator[bytes]:
    """The server-sent events of a reply, in the format that the request's path asks for."""
    formats = {"/messages": _anthropic, "/responses": _responses, "GenerateContent": _gemini}
    write = next((each for mark, each in formats.items() if mark in path), _chat)
    for data in write(reply, turn) if reply.events is None else reply.events:
        if isinstance(data, bytes):
            yield data
        else:
            name = f"event: {data['type']}\n" if "type" in data else ""
            yield f"{name}data: {json.dumps(data)}\n\n".encode()


def texts_in(content: JSON) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content if "text" in part)


def _pieces(text: str) -> list[str]:
    return re.findall(r"\s*\S+|\s+", text)


def _halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _chat(reply: Reply, turn: int) -> Iterator[JSON]:
    head = {"id": f"chat-{turn}", "object": "chat.completion.chunk", "created": 1, "model": "m"}

    def chunk(finish: str | None = None, **delta: JSON) -> JSON:
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant")
    yield from (chunk(reasoning_content=piece) for piece in _pieces(reply.reasoning))
    yield from (chunk(content=piece) for piece in _pieces(reply.text))
    for at, each in enumerate(reply.calls):
        start = {"index": at, "id": f"call_{turn}_{at}", "type": "function"}
        yield chunk(tool_calls=[start | {"function": {"name": each.name, "arguments": ""}}])
        for half in _halves(each.text):
            yield chunk(tool_calls=[{"index": at, "function": {"arguments": half}}])
    if reply.end == "finish":
        yield chunk(reply.finish or ("tool_calls" if reply.calls else "stop"))
        usage = {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        }
        yield head | {"choices": [], "usage": usage}
        yield b"data: [DONE]\n\n"


def _anthropic(reply: Reply, turn: int) -> Iterator[JSON]:
    usage = {
        "input_tokens": reply.input_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": 0,
    }
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "m"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    blocks: list[tuple[JSON, list[JSON]]] = []
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": p} for p in _pieces(reply.reasoning)]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        blocks.append(({"type": "thinking", "thinking": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for at, each in enumerate(reply.calls):
        block = {"type": "tool_use", "id": f"toolu_{turn}_{at}", "name": each.name, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": h} for h in _halves(each.text)]
        blocks.append((block, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    if reply.end == "finish":
        reasons = {"length": "max_tokens", "content_filter": "refusal"}
        usual = "tool_use" if reply.calls else "end_turn"
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reasons.get(reply.finish or "", reply.finish or usual)},
            "usage": {"output_tokens": reply.output_tokens},
        }
        yield {"type": "message_stop"}


def _gemini(reply: Reply, turn: int) -> Iterator[JSON]:
    def candidate(*parts: JSON, **more: JSON) -> JSON:
        content = {"role": "model", "parts": list(parts)}
        return {"responseId": f"r{turn}", "candidates": [{"index": 0, "content": content, **more}]}

    yield from (candidate({"text": piece, "thought": True}) for piece in _pieces(reply.reasoning))
    yield from (candidate({"text": piece}) for piece in _pieces(reply.text))
    for at, each in enumerate(reply.calls):
        signed = {"thoughtSignature": SIGNATURE} if reply.reasoning and not at else {}
        yield candidate(
            {"functionCall": {"name": each.name, "args": each.arguments or {}}} | signed
        )
    if reply.end == "finish":
        reasons = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}
        usage = {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        }
        reason = reasons.get(reply.finish or "", reply.finish or "STOP")
        yield candidate({"text": ""}, finishReason=reason) | {"usageMetadata": usage}


def _responses(reply: Reply, turn: int) -> Iterator[JSON]:
    response = {"id": f"resp_{turn}", "object": "response", "created_at": 1, "model": "m"}
    yield {"type": "response.created", "response": response | {"output": []}}
    items: list[tuple[JSON, JSON, str, list[str]]] = []
    if reply.reasoning:
        item = {"type": "reasoning", "id": f"rs_{turn}", "summary": []}
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        done = {"summary": summary, "encrypted_content": SIGNATURE}
        items.append((item, done, "reasoning_summary_text", _pieces(reply.reasoning)))
    if reply.text:
        item = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": []}
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        items.append((item, {"content": [text]}, "output_text", _pieces(reply.text)))
    for at, each in enumerate(reply.calls):
        item = {"type": "function_call", "id": f"fc_{turn}_{at}", "call_id": f"call_{turn}_{at}"}
        item |= {"name": each.name, "arguments": ""}
        items.append(
            (item, {"arguments": each.text}, "function_call_arguments", _halves(each.text))
        )
    output = [item | done | {"status": "completed"} for item, done, _, _ in items]
    for index, (item, _, kind, pieces) in enumerate(items):
        at_item = {"output_index": index, "item_id": item["id"]}
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        for piece in pieces:
            place = at_item | {"content_index": 0, "summary_index": 0}
            yield {"type": f"response.{kind}.delta", **place, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": output[index]}
    if reply.end == "finish":
        usage = {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        }
        reasons = {"length": "max_output_tokens", "content_filter": "content_filter"}
        reason = reasons.get(reply.finish or "")
        status = "incomplete" if reason else "completed"
        response |= {"status": status, "output": output, "usage": usage}
        response |= {"incomplete_details": {"reason": reason}} if reason else {}
        yield {"type": f"response.{status}", "response": response}
