"""From streamed chunks to one assistant message, whatever habits the server has."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from taskp import JSON

REASONING_FIELDS = ("reasoning_content", "reasoning")
_TEXT_FIELDS = ("content", "refusal", *REASONING_FIELDS)


class _Call:
    def __init__(self, index: JSON) -> None:
        self.index = index
        self.id = self.name = ""
        self.arguments: list[str] = []
        self.opaque: dict[str, JSON] = {}

    @property
    def is_real(self) -> bool:
        return bool(self.name or any(self.arguments))

    def is_continued_by(self, id: str, name: str, arguments: str) -> bool:
        """Servers repeat, omit and even renew ids and names, so the arguments have a say too."""
        new_id = bool(id and self.id and id != self.id)
        if name and self.name and (new_id or name != self.name):
            return False
        opens = arguments.lstrip().startswith("{") or bool(name and not (id or arguments))
        return not ((new_id or opens) and self._is_whole())

    def _is_whole(self) -> bool:
        try:
            json.loads("".join(self.arguments))
        except ValueError:
            return False
        return True


class MessageAccumulator:
    """One answer as it arrives. Fields that we do not know are kept, to be sent back."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.usage: dict[str, JSON] = {}
        self._texts: dict[str, list[str]] = {}
        self._opaque: dict[str, JSON] = {}
        self._calls: list[_Call] = []

    @property
    def lost_its_calls(self) -> bool:
        """Whether it stopped for tool calls that never came, as when a server cannot parse them."""
        return self.finish_reason == "tool_calls" and not any(c.is_real for c in self._calls)

    def add(self, chunk: JSON) -> Iterator[tuple[str, bool]]:
        """Take a chunk. Yields its text to show, with whether that is reasoning."""
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            self.usage = choice.get("usage") or self.usage  # Where Moonshot puts it.
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            delta = _plain(choice.get("delta") or {})
            for name, value in delta.items():
                if name == "tool_calls":
                    for piece in value or ():
                        self._add_call(piece)
                elif name in _TEXT_FIELDS and isinstance(value, str):
                    self._texts.setdefault(name, []).append(value)
                elif name not in ("role", "index"):
                    _merge(self._opaque, name, value)
            for text, reasoning in (
                (delta.get("reasoning_content") or delta.get("reasoning"), True),
                (delta.get("content"), False),
            ):
                if text and isinstance(text, str):
                    yield text, reasoning

    def message(self) -> dict[str, JSON]:
        """The assistant message, in which every call has an id of its own."""
        texts = {name: _joined(pieces) for name, pieces in self._texts.items()}
        message: dict[str, JSON] = {"role": "assistant", **self._opaque, "content": "", **texts}
        ids = {""}
        for call in (call for call in self._calls if call.is_real):
            call.id = f"call_{os.urandom(6).hex()}" if call.id in ids else call.id
            ids.add(call.id)
            function = {"name": call.name, "arguments": _joined(call.arguments).strip() or "{}"}
            entry = {**call.opaque, "id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        return message

    def _add_call(self, piece: JSON) -> None:
        function = piece.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        id, index, name = piece.get("id") or "", piece.get("index"), function.get("name") or ""
        placed = [c for c in self._calls if None in (index, c.index) or index == c.index]
        call = next((c for c in reversed(placed) if id and c.id == id), None)
        call = call or (placed[-1] if placed else None)
        if not (call and call.is_continued_by(id, name, arguments)):
            self._calls.append(call := _Call(index))
        call.id, call.name = call.id or id, call.name or name
        call.arguments.append(arguments)
        for field, value in piece.items():
            if field not in ("id", "index", "type", "function"):
                _merge(call.opaque, field, value)


def _plain(delta: JSON) -> JSON:
    """Some servers send content as a list of parts, of which the answer is the text."""
    if not isinstance(parts := delta.get("content"), list):
        return delta
    return delta | {"content": "".join(p["text"] for p in parts if p.get("type") == "text")}


def _joined(pieces: list[str]) -> str:
    # A server may cut a surrogate pair in two.
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _merge(fields: dict[str, JSON], name: str, value: JSON) -> None:
    if value is None or value == [] or value == {}:
        return
    if isinstance(value, list) and isinstance(fields.get(name), list):
        fields[name].extend(value)
    elif isinstance(value, dict) and isinstance(fields.get(name), dict):
        for key, inner in value.items():
            _merge(fields[name], key, inner)
    else:
        fields[name] = value
