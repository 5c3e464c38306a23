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

    def is_whole(self) -> bool:
        try:
            json.loads("".join(self.arguments) or "{}")
        except ValueError:
            return False
        return True


class Assembly:
    """One answer as it arrives. Fields that we do not know are kept, to be sent back."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.usage: dict[str, JSON] = {}
        self._texts: dict[str, list[str]] = {}
        self._opaque: dict[str, JSON] = {}
        self._calls: list[_Call] = []

    def add(self, chunk: JSON) -> Iterator[tuple[str, bool]]:
        """Take a chunk. Yields its text to show, with whether that is reasoning."""
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            delta = choice.get("delta") or {}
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
        message = {"role": "assistant", **self._opaque, "content": "", **texts}
        ids = {""}
        for call in self._calls:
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
        if not (call := self._continued(id, index, name, arguments)):
            self._calls.append(call := _Call(index))
        call.id, call.name = call.id or id, call.name or name
        call.arguments.append(arguments)
        for field, value in piece.items():
            if field not in ("id", "index", "type", "function"):
                _merge(call.opaque, field, value)

    def _continued(self, id: str, index: JSON, name: str, arguments: str) -> _Call | None:
        """The call that a piece belongs to. Servers repeat or omit ids, indexes and names."""
        for call in reversed(self._calls):
            same_index = None in (index, call.index) or index == call.index
            if not same_index or (id and call.id and id != call.id and name):
                continue
            if name and call.name and call.is_whole():
                begun, opens = any(call.arguments), arguments.lstrip().startswith("{")
                if name != call.name or (begun and (opens or not (id or arguments))):
                    return None
            return call
        return None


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
