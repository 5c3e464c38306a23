"""An Agent Skill's body with its placeholders filled, in one pass, so no value is read twice."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from taskp import Parts, Place, Slot

_PLACEHOLDER = re.compile(r"(?<!\\)\$(?:\{(\w+)\}|ARGUMENTS\[([0-9]{1,4})\]|(\w+))", re.ASCII)
# Code spans are matched only to be passed over, as in "end it with `!` or `?`".
_INLINE = re.compile(
    r"^[ \t]*```![ \t]*\n(?P<block>(?s:.*?))\n[ \t]*```[ \t]*$"
    r"|(?<!\S)!`(?P<line>[^`\n]+)`"
    r"|(?<!`)(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)",
    re.M,
)


class Command(NamedTuple):
    """An inline command, whose output takes its place."""

    parts: Parts
    place: Place


class Prompt:
    """A body as prose and inline commands. `fixed` holds the values of the `CLAUDE_` variables."""

    def __init__(
        self,
        body: str,
        start: Place,
        arguments: Sequence[str],
        names: Sequence[str],
        fixed: Mapping[str, str],
    ) -> None:
        self.words = _words(arguments)
        named = {name: self._word(at) for at, name in enumerate(names)}
        self._values = {**named, "ARGUMENTS": " ".join(arguments), **fixed}
        self._fixed = fixed
        self.uses_arguments = False
        self.pieces: list[str | Command] = []
        at, place = 0, start
        for found in _INLINE.finditer(body):
            if command := found["block"] or found["line"]:
                before = body[at : found.start()]
                place = place.down(before.count("\n"))
                self.pieces += [self._prose(before), Command([*self._fill(command, place)], place)]
                at, place = found.end(), place.down(found[0].count("\n"))
        self.pieces.append(self._prose(body[at:]))

    def _prose(self, text: str) -> str:
        return "".join(p if isinstance(p, str) else p.text for p in self._fill(text, None))

    def _fill(self, text: str, place: Place | None) -> Iterator[str | Slot]:
        at = 0
        for found in _PLACEHOLDER.finditer(text):
            name = found[1] or found[3] or "ARGUMENTS"
            if name in self._values:
                self.uses_arguments |= name not in self._fixed
                value = self._word(int(found[2])) if found[2] else self._values[name]
                # Unquoted, all the arguments are as many words, and a missing one is none.
                split = (name == "ARGUMENTS" and not found[2]) or not value
                yield text[at : found.start()]
                yield Slot(name, value, "words" if split else "word", place=place)
                at = found.end()
        yield text[at:]

    def _word(self, at: int) -> str:
        return self.words[at] if at < len(self.words) else ""


def _words(arguments: Sequence[str]) -> Sequence[str]:
    """Several arguments are the words; a single one is split as a shell would."""
    if len(arguments) != 1:
        return arguments
    try:
        return shlex.split(arguments[0])
    except ValueError:
        return arguments[0].split()
