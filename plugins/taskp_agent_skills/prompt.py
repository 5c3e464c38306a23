"""An Agent Skill's body with its placeholders filled, in one pass, so no value is read twice.

The rules are Claude Code's. Unlike there, a value reaches an inline command as text, not as code.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from taskp import Parts, Place, Skill, Slot
from taskp_agent_skills import KEY

_PLACEHOLDER = re.compile(
    r"\$\{(?P<variable>CLAUDE_\w+)\}"
    r"|(?P<escape>(?<!\\)\\)?\$(?:"
    r"ARGUMENTS\[(?P<index>\d{1,9})\]"
    r"|(?P<all>ARGUMENTS)"
    r"|(?P<position>0|[1-9]\d{0,8})(?!\w|[.,]\d)"
    r"|(?P<name>\w++)(?!\[))",
    re.ASCII,
)


class Command(NamedTuple):
    """An inline command, whose output takes its place."""

    parts: Parts
    place: Place


class Prompt:
    """A body as prose and inline commands. `variables` are the `CLAUDE_` ones."""

    def __init__(
        self, skill: Skill, arguments: Sequence[str], variables: Mapping[str, str]
    ) -> None:
        own, body = skill.settings[KEY], skill.body
        self._all = " ".join(arguments)
        self._words = _words(arguments)
        self._named = dict.fromkeys(own["argument_names"], "")
        self._named |= dict(zip(own["argument_names"], self._words, strict=False))
        self._variables = variables
        self.uses_arguments = False
        self.pieces: list[str | Command] = []
        at, place = 0, Place(str(skill.path), skill.body_line)
        for start, end, command in own["inline_commands"]:
            place = place.down(body.count("\n", at, start))
            self.pieces.append(self._prose(body[at:start]))
            self.pieces.append(Command([*self._fill(command, place)], place))
            at, place = end, place.down(body.count("\n", start, end))
        self.pieces.append(self._prose(body[at:]))

    def _prose(self, text: str) -> str:
        return "".join(p if isinstance(p, str) else p.text for p in self._fill(text, None))

    def _fill(self, text: str, place: Place | None) -> Iterator[str | Slot]:
        at = 0
        for found in _PLACEHOLDER.finditer(text):
            yield text[at : found.start()]
            at = found.end()
            if found["escape"]:
                is_ours = (name := found["name"]) in (None, *self._named) or name[0].isdigit()
                yield found[0][is_ours:]
            elif (value := self._value(found)) is None:
                yield found[0]
            else:
                self.uses_arguments |= not found["variable"]
                # Unquoted, all the arguments are as many words, and a missing one is none.
                split = found["all"] or not value
                yield Slot(found[0].strip("${}"), value, "words" if split else "word", place=place)
        yield text[at:]

    def _value(self, found: re.Match[str]) -> str | None:
        """What a placeholder stands for; None if it stays as written."""
        if number := found["index"] or found["position"]:
            return self._words[int(number)] if int(number) < len(self._words) else None
        if found["variable"]:
            return self._variables.get(found["variable"])
        return self._all if found["all"] else self._named.get(found["name"])


def _words(arguments: Sequence[str]) -> Sequence[str]:
    """Several arguments are the words; a single one is split as a shell would."""
    if len(arguments) != 1:
        return arguments
    try:
        return shlex.split(arguments[0])
    except ValueError:
        return arguments[0].split()
