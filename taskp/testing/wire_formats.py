"""A scripted reply, and how each protocol streams it."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Literal

from taskp.records import JSON, record

SIGNATURE = b64encode(b"signature").decode()
"""How the opaque value starts that goes with reasoning, and that a client has to send back."""
PATHS = {
    "/messages": "anthropic",
    "/responses": "responses",
    "GenerateContent": "gemini",
    "/api/": "ollama",
}


@record
class Call:
    """A tool call. `arguments` that are text are sent as they are."""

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


def format_of(path: str) -> str:
    """The `api_type` that a request's path belongs to."""
    return next((format for mark, format in PATHS.items() if mark in path), "chat")


def events_for(format: str, reply: Reply, turn: int) -> Iterable[JSON | bytes]:
    """The events of a reply."""
    writers = {"anthropic": _anthropic, "responses": _responses, "gemini": _gemini}
    write = (writers | {"ollama": _ollama}).get(format, _chat)
    return write(reply, turn) if reply.events is None else reply.events


def encoded(format: str, event: JSON | bytes) -> bytes:
    """An event as it is sent: a line for Ollama, else a server-sent event."""
    if isinstance(event, bytes):
        return event
    if format == "ollama":
        return f"{json.dumps(event)}\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def turn_in(format: str, events: Iterable[JSON]) -> list[JSON]:
    """The reasoning and the calls of a scripted stream, as messages of the next request."""
    blocks: list[JSON] = []
    for event in events:
        match event:
            case {"type": "response.output_item.done", "item": item}:
                blocks.append(item)
            case {"content_block": block}:
                blocks.append(dict(block))
            case {"delta": {"type": "thinking_delta", "thinking": text}}:
                blocks[-1]["thinking"] += text
            case {"delta": {"type": "signature_delta", "signature": signature}}:
                blocks[-1]["signature"] = signature
            case {"candidates": [{"content": {"parts": parts}}]}:
                blocks += [part for part in parts if "functionCall" in part]
    blocks = [block for block in blocks if block.get("type") not in ("text", "message")]
    if format == "responses":
        return blocks
    return [{"role": "assistant", "parts" if format == "gemini" else "content": blocks}]


def texts_in(content: JSON) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content if "text" in part)


def _signature(turn: int, at: int = 0) -> str:
    return SIGNATURE + b64encode(f"{turn}.{at}".encode()).decode()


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
        blocks.append(_thinking(deltas, _signature(turn)))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for at, each in enumerate(reply.calls):
        if reply.reasoning and at:  # Current models sign an empty block before a further call.
            blocks.append(_thinking([], _signature(turn, at)))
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


def _thinking(deltas: list[JSON], signature: str) -> tuple[JSON, list[JSON]]:
    block = {"type": "thinking", "thinking": "", "signature": ""}
    return block, [*deltas, {"type": "signature_delta", "signature": signature}]


def _gemini(reply: Reply, turn: int) -> Iterator[JSON]:
    def candidate(*parts: JSON, **more: JSON) -> JSON:
        content = {"role": "model", "parts": list(parts)}
        return {"responseId": f"r{turn}", "candidates": [{"index": 0, "content": content, **more}]}

    yield from (candidate({"text": piece, "thought": True}) for piece in _pieces(reply.reasoning))
    yield from (candidate({"text": piece}) for piece in _pieces(reply.text))
    for at, each in enumerate(reply.calls):
        part: JSON = {"functionCall": {"name": each.name, "args": each.arguments or {}}}
        if reply.reasoning:  # Models that reason also give ids, and sign the first call.
            part["functionCall"]["id"] = f"call_{turn}_{at}"
            part |= {} if at else {"thoughtSignature": _signature(turn)}
        yield candidate(part)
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


def _ollama(reply: Reply, turn: int) -> Iterator[JSON]:
    def line(**message: JSON) -> JSON:
        message = {"role": "assistant", "content": "", **message}
        return {"model": "m", "message": message, "done": False}

    yield from (line(thinking=piece) for piece in _pieces(reply.reasoning))
    yield from (line(content=piece) for piece in _pieces(reply.text))
    for each in reply.calls:
        yield line(
            tool_calls=[{"function": {"name": each.name, "arguments": each.arguments or {}}}]
        )
    if reply.end == "finish":
        usage = {"prompt_eval_count": reply.input_tokens, "eval_count": reply.output_tokens}
        yield line() | usage | {"done": True, "done_reason": reply.finish or "stop"}


def _responses(reply: Reply, turn: int) -> Iterator[JSON]:
    for number, event in enumerate(_response_events(reply, turn)):
        yield event | {"sequence_number": number}


def _response_events(reply: Reply, turn: int) -> Iterator[JSON]:
    response = {"id": f"resp_{turn}", "object": "response", "created_at": 1, "model": "m"}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    yield {"type": "response.created", "response": response | {"output": []}}
    items: list[tuple[JSON, JSON, str, list[str]]] = []
    if reply.reasoning:
        item = {"type": "reasoning", "id": f"rs_{turn}", "summary": []}
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        done = {"summary": summary, "encrypted_content": _signature(turn)}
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
        added = item | {"status": "in_progress"}
        yield {"type": "response.output_item.added", "output_index": index, "item": added}
        if kind == "output_text":
            part = {"content_index": 0, "part": text | {"text": ""}}
            yield {"type": "response.content_part.added", **at_item, **part}
        for piece in pieces:
            place = at_item | {"content_index": 0, "summary_index": 0, "logprobs": []}
            yield {"type": f"response.{kind}.delta", **place, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": output[index]}
    if reply.end == "finish":
        usage = {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        reasons = {"length": "max_output_tokens", "content_filter": "content_filter"}
        reason = reasons.get(reply.finish or "", reply.finish)
        status = "incomplete" if reason else "completed"
        response |= {"status": status, "output": output, "usage": usage}
        response |= {"incomplete_details": {"reason": reason}} if reason else {}
        yield {"type": f"response.{status}", "response": response}
