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
        """Append a message. A `result` of a tool may be shortened later."""
        if result:
            self._results.append(len(self.messages))
        if message["role"] == "assistant":
            self._read = len(self.messages)
        self.messages.append(message)
        self._characters += _size(message)

    def measured(self, tokens: int) -> None:
        """Correct the estimate by what the provider counted in the last request."""
        self._overhead = max(tokens - self._characters / self._per_token, 0)

    def make_room(self) -> int:
        """Near the limit, shorten the oldest results that the model has read. Says how many."""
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
            text = old["content"] if isinstance(old["content"], str) else "[An image.]"
            # The model has not read the newest results, so they lose no more than they must.
            kept = KEPT if at < self._read else max(KEPT, len(text) - excess - len(SHORTENED))
            new = old | {"content": text[:kept].removesuffix(SHORTENED) + SHORTENED}
            if (saved := _size(old) - _size(new)) > 0:
                self.messages[at] = new
                self._characters -= saved
                count += 1
            if kept == KEPT:
                self._results.remove(at)
        return count


def _size(message: JSON) -> int:
    content = message["content"]
    if isinstance(content, list):
        return sum(len(part["text"]) if "text" in part else IMAGE_CHARACTERS for part in content)
    return len(json.dumps(message, ensure_ascii=False))
