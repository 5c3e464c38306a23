"""What real model servers refuse in a conversation, so that the scripted one refuses it too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from taskp.records import JSON
from taskp.testing.wire_formats import texts_in

CACHE_MARKERS = 4


class Piece(NamedTuple):
    """One block, item or part of a conversation, in any format."""

    role: str
    kind: str
    """`call`, `result`, `reasoning` or `content`."""
    id: str | None
    """Of the call, or of the call that a result answers."""
    signature: str | None
    data: JSON

    @property
    def essence(self) -> JSON:
        """What must come back unchanged of a piece that the server sent."""
        return self.kind, self.id, self.signature, self.data.get("thinking")

    @property
    def result(self) -> str:
        """A result's text."""
        if response := self.data.get("functionResponse"):
            return "".join(map(str, response["response"].values()))
        return texts_in(self.data.get("output", self.data.get("content", "")))


class _SignedTurn(NamedTuple):
    prefix: JSON
    pieces: list[Piece]


class Rules:
    """Checks each request, also against the signed turns that the server has sent."""

    def __init__(self) -> None:
        self._signed: dict[str, _SignedTurn] = {}

    def remember(self, format: str, body: JSON, turn: list[JSON]) -> None:
        """Note the reply to a request, as the messages that a client is to send back."""
        pieces = list(pieces_of(format, turn))
        if any(piece.signature for piece in pieces):
            signed = _SignedTurn(_prefix(body, list(pieces_of(format, history(body)))), pieces)
            marks = (mark for piece in pieces for mark in (piece.id, piece.signature) if mark)
            self._signed |= dict.fromkeys(marks, signed)

    def faults(self, format: str, body: JSON) -> Iterator[str]:
        """Why a real server would answer 400."""
        pieces = list(pieces_of(format, history(body)))
        yield from _pairing_faults(pieces)
        at = 0
        while at < len(pieces):
            piece = pieces[at]
            turn = self._signed.get(piece.signature or "") or self._signed.get(piece.id or "")
            if piece.kind == "result" or not turn:
                at += 1
                continue
            sent_back = [each.essence for each in pieces[at:] if each.kind != "content"]
            if sent_back[: len(turn.pieces)] != [each.essence for each in turn.pieces]:
                yield "a signed turn was changed: a block or signature is missing or out of order"
            if format == "anthropic" and _prefix(body, pieces[:at]) != turn.prefix:
                yield "the thinking block's signature is bound to a different conversation"
            at += next((n for n, p in enumerate(pieces[at:]) if p.role != "assistant"), len(pieces))
        if format == "anthropic":
            yield from _anthropic_faults(body, pieces)


def history(body: JSON) -> list[JSON]:
    """A request's conversation, in its own format."""
    found = body.get("messages") or body.get("contents") or body.get("input")
    return found if isinstance(found, list) else []


def pieces_of(format: str, messages: list[JSON]) -> Iterator[Piece]:
    """The pieces of a conversation, in order."""
    for message in messages:
        role = "assistant" if message.get("role") == "model" else message.get("role")
        if format == "anthropic":
            content = message["content"]
            for block in (
                [{"type": "text", "text": content}] if isinstance(content, str) else content
            ):
                kinds = {"tool_use": "call", "tool_result": "result", "thinking": "reasoning"}
                kind, id = kinds.get(block["type"], "content"), block.get("tool_use_id")
                yield Piece(role, kind, id or block.get("id"), block.get("signature"), block)
        elif format == "gemini":
            for part in message["parts"]:
                call, result = part.get("functionCall"), part.get("functionResponse")
                kind = "call" if call else "result" if result else "content"
                id = (either := call or result or {}).get("id") or either.get("name")
                yield Piece(role, kind, id, part.get("thoughtSignature"), part)
        elif format == "responses":
            kinds = {"function_call": "call", "function_call_output": "result"}
            kind = (kinds | {"reasoning": "reasoning"}).get(message.get("type", ""), "content")
            role = role or ("user" if kind == "result" else "assistant")
            yield Piece(
                role, kind, message.get("call_id"), message.get("encrypted_content"), message
            )
        else:
            kind = "result" if role == "tool" else "content"
            yield Piece(role, kind, message.get("tool_call_id"), None, message)
            for call in message.get("tool_calls") or ():
                yield Piece(role, "call", call.get("id"), None, call)


def _pairing_faults(pieces: list[Piece]) -> Iterator[str]:
    waiting: list[str | None] = []
    answering = False
    for piece in pieces:
        if piece.kind == "result":
            answering = True
            if piece.id not in waiting:
                yield f"the result for {piece.id} has no call before it"
                return
            waiting.remove(piece.id)
        elif waiting and (answering or piece.role != "assistant"):
            break
        else:
            answering = False
            if piece.kind == "call":
                waiting.append(piece.id)
    if waiting:
        yield f"the call {waiting[0]} has no result directly after it"


def _anthropic_faults(body: JSON, pieces: list[Piece]) -> Iterator[str]:
    if "max_tokens" not in body:
        yield "max_tokens is required"
    blocks = [*_system_blocks(body), *(piece.data for piece in pieces)]
    if any(not block.get("text", "-").strip() for block in blocks):
        yield "text blocks must not be blank"
    if any(piece.kind == "reasoning" and not piece.signature for piece in pieces):
        yield "a thinking block needs its signature"
    if sum("cache_control" in block for block in [*blocks, *body.get("tools", ())]) > CACHE_MARKERS:
        yield f"at most {CACHE_MARKERS} blocks may have cache_control"


def _system_blocks(body: JSON) -> list[JSON]:
    system = body.get("system") or []
    return [{"type": "text", "text": system}] if isinstance(system, str) else system


def _prefix(body: JSON, pieces: list[Piece]) -> JSON:
    """All that a Claude signature covers. Cache markers may move."""
    blocks = [*body.get("tools", ()), *_system_blocks(body), *(piece.data for piece in pieces)]
    return [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]
