"""The conversation, kept within what the model can read."""

from __future__ import annotations

import json

from taskp import JSON

FULL = 0.8
"""The share of the context at which shortening starts; the rest is for the answer."""
ROOMY = 0.6
"""The share at which it stops. Shortening seldom, and much, keeps a provider's cache useful."""
KEPT = 200
IMAGE_CHARACTERS = 6000
SHORTENED = "\n[Shortened to fit the context. Call the tool again if you need the rest.]"
ELIDED = "[... The tool got all of this; the rest is left out here to fit the context.]"


class Transcript:
    """The messages that follow the system prompt."""

    def __init__(self, context_tokens: int) -> None:
        self.messages: list[JSON] = []
        self._limit = float(context_tokens)
        self._characters = 0
        self._per_token = 3.5
        self._overhead = 0.0
        self._results: list[int] = []
        self._read = 0

    @property
    def tokens(self) -> float:
        """An estimate of the next request's size."""
        return self._overhead + self._characters / self._per_token

    def add(self, message: JSON, *, result: bool = False) -> None:
        """Append a message. A `result` of a tool may be shortened later, as may a call."""
        if result or message.get("tool_calls"):
            self._results.append(len(self.messages))
        if message["role"] == "assistant":
            self._read = len(self.messages)
        self.messages.append(message)
        self._characters += _size(message)

    def measured(self, tokens: int) -> None:
        """Correct the estimate by what the provider counted in the last request."""
        self._overhead = max(tokens - self._characters / self._per_token, 0)

    def make_room(self) -> int:
        """Near the limit, shorten the oldest calls and results that it has read. Says how many."""
        if self.tokens < self._limit * FULL:
            return 0
        return self._shorten(self._limit * ROOMY, self._read)

    def overflowed(self) -> int:
        """The provider refused the size: halve it, unread results included. Says how many."""
        self._limit = min(self._limit, self.tokens)
        return self._shorten(self.tokens / 2, len(self.messages))

    def _shorten(self, target: float, before: int) -> int:
        count = 0
        for at in [at for at in self._results if at < before]:
            if (excess := int((self.tokens - target) * self._per_token)) <= 0:
                break
            old = self.messages[at]
            # The model has not read the newest results, so they lose no more than they must.
            unread = at > self._read and isinstance(old["content"], str)
            kept = max(KEPT, len(old["content"]) - excess - len(SHORTENED)) if unread else KEPT
            new = _with_short_calls(old) if old["role"] == "assistant" else _cut(old, kept)
            if (saved := _size(old) - _size(new)) > 0:
                self.messages[at] = new
                self._characters -= saved
                count += 1
            if kept == KEPT:
                self._results.remove(at)
        return count


def _cut(result: JSON, kept: int) -> JSON:
    text = result["content"] if isinstance(result["content"], str) else "[An image.]"
    return result | {"content": text[:kept].removesuffix(SHORTENED) + SHORTENED}


def _with_short_calls(message: JSON) -> JSON:
    """A file that the model wrote is as large as one that it read. The arguments stay JSON."""
    calls = []
    for call in message["tool_calls"]:
        arguments = json.dumps(
            _brief(json.loads(call["function"]["arguments"])), ensure_ascii=False
        )
        calls.append(call | {"function": call["function"] | {"arguments": arguments}})
    return message | {"tool_calls": calls}


def _brief(value: JSON) -> JSON:
    if isinstance(value, dict):
        return {name: _brief(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_brief(inner) for inner in value]
    is_long = isinstance(value, str) and len(value) > KEPT + len(ELIDED)
    return value[:KEPT] + ELIDED if is_long else value


def _size(message: JSON) -> int:
    content = message["content"]
    if isinstance(content, list):
        return sum(len(part["text"]) if "text" in part else IMAGE_CHARACTERS for part in content)
    return len(json.dumps(message, ensure_ascii=False))
