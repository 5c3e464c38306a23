"""From streamed chunks to one assistant message, across the quirks of servers."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from taskp import JSON
from taskp_agent.inline_reasoning import ReasoningSplitter, split_reasoning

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

    def repeats(self, earlier: _Call) -> bool:
        """Some servers stream a call's arguments, and then send them whole under the same id."""
        same_place = None in (self.index, earlier.index) or self.index == earlier.index
        if not (self.id and self.id == earlier.id and same_place):
            return False
        if self.name not in ("", earlier.name) or not (self._is_whole() and earlier._is_whole()):
            return False
        return bool(json.loads("".join(self.arguments)) == json.loads("".join(earlier.arguments)))

    def _is_whole(self) -> bool:
        try:
            json.loads("".join(self.arguments))
        except (ValueError, RecursionError):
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
        self._splitter = ReasoningSplitter()
        self._message: dict[str, JSON] = {}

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
                elif name == "reasoning_details" and isinstance(value, list):
                    for piece in value:
                        _add_detail(self._opaque.setdefault(name, []), piece)
                elif name not in ("role", "index"):
                    _merge(self._opaque, name, value)
            reasoning = delta.get("reasoning_content") or delta.get("reasoning")
            if reasoning and isinstance(reasoning, str):
                yield reasoning, True
            if isinstance(text := delta.get("content"), str):
                yield from (piece for piece in self._splitter.feed(text) if piece[0])

    def message(self) -> dict[str, JSON]:
        """The finished message, as it goes back to the model. Every call has an id of its own."""
        if self._message:
            return self._message
        texts = {name: _joined(pieces) for name, pieces in self._texts.items()}
        self._message = {"role": "assistant", **self._opaque, "content": "", **texts}
        calls: list[_Call] = []
        for call in self._calls:
            if call.is_real and not any(map(call.repeats, calls)):
                calls.append(call)
        ids = {""}
        for call in calls:
            id = f"call_{os.urandom(6).hex()}" if call.id in ids else call.id
            ids.add(id)
            function = {"name": call.name, "arguments": _joined(call.arguments).strip() or "{}"}
            entry = {**call.opaque, "id": id, "type": "function", "function": function}
            self._message.setdefault("tool_calls", []).append(entry)
        return self._message

    def readable(self) -> dict[str, JSON]:
        """The message for people: its content is the answer alone, and it has no `native` form."""
        message = {name: value for name, value in self.message().items() if name != "native"}
        reasoning, message["content"] = split_reasoning(message["content"])
        return message | ({"reasoning_content": reasoning} if reasoning else {})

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


def _add_detail(details: list[JSON], piece: JSON) -> None:
    """OpenRouter streams each block of reasoning in fragments, and needs it back whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type"))
    last = details[-1] if details else {}
    same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
    if field and same and not (last.get("signature") and piece.get(field)):
        text = (last.get(field) or "") + (piece.get(field) or "")
        last.update({key: value for key, value in piece.items() if value} | {field: text})
    else:
        details.append(dict(piece))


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
