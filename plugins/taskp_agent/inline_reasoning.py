"""Reasoning that a server leaves at the start of the answer, between `<think>` tags."""

from __future__ import annotations

from collections.abc import Iterator

OPEN, CLOSE = "<think>", "</think>"


def split_reasoning(content: str) -> tuple[str, str]:
    """The reasoning and the answer. Reasoning that never ends leaves no answer."""
    if not content.lstrip().startswith(OPEN):
        return "", content
    reasoning, _, answer = content.lstrip().removeprefix(OPEN).partition(CLOSE)
    return reasoning.strip(), answer.lstrip()


class ReasoningSplitter:
    """The same split for a stream, in which a tag may be cut anywhere."""

    def __init__(self) -> None:
        self._held = ""
        self._state = "start"

    def feed(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yields the text that can be shown now, with whether it is reasoning."""
        text, self._held = self._held + text, ""
        if self._state == "start":
            if OPEN.startswith(text.lstrip()):
                self._held = text
                return
            self._state = "reasoning" if text.lstrip().startswith(OPEN) else "answer"
            text = text.lstrip().removeprefix(OPEN) if self._state == "reasoning" else text
        if self._state == "reasoning":
            reasoning, closed, text = text.partition(CLOSE)
            if closed:
                self._state = "answer"
            else:
                reasoning, self._held = reasoning[: -len(CLOSE)], reasoning[-len(CLOSE) :]
            yield reasoning, True
        yield text, False
