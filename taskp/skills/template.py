"""Texts with variables, in whichever syntax a plugin offers, and the values that fill them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from taskp.errors import ExitCode, Place, Problem, TaskpError, did_you_mean
from taskp.plugin.types import Syntax
from taskp.records import JSON
from taskp.slots import Binding, Parts, Slot

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace
    from taskp.skills.model import Skill

VARIABLE_NAME = r"[^\W\d][\w-]*"
"""The pattern of the name of an input or a capture."""
RESERVED = (
    "__cwd__",
    "__project__",
    "__skill_dir__",
    "__date__",
    "__timestamp__",
    "__session_id__",
    "__run_id__",
)
"""The variables that every run has."""


class Value(NamedTuple):
    """An input, capture or reserved variable: its text, and its typed form (None: left out)."""

    text: str
    """As a step receives it."""
    data: JSON = None
    """As JSON, such as a number. None if it was left out."""
    secret: bool = False
    """It is masked and never stored."""
    pending: bool = False
    """In a dry run: it is a placeholder for what a command would give."""


Values = Mapping[str, Value]
"""Values by name."""


class Segment(NamedTuple):
    """A stretch of a file, and whether it becomes a template (a step) or only lies between."""

    text: str
    """The source text."""
    line: int
    """Its first line in the file."""
    keep: bool = True
    """True for a step, False for the prose between steps."""


class Compiled(NamedTuple):
    """What a syntax makes of a kept segment."""

    code: JSON
    """Whatever the syntax's `render` needs, as JSON."""
    names: Mapping[str, int]
    """The variables that it, or a condition around it, needs, each with its first line."""
    mentions: Mapping[str, int] = {}
    """Variables in the segments that are not kept. They must exist, but nothing waits for them."""
    setting: str = ""
    """The conditions and definitions around it, with no line numbers, so resume sees an edit."""


class FaultyTextError(TaskpError):
    """A syntax's errors, with what it compiled all the same, so that gets checked too."""

    results: Sequence[Any] = ()
    """Compiled from a syntax; Templates from `compile_segments`."""


class Template(NamedTuple):
    """A compiled text. It is plain JSON, so plans can be cached."""

    syntax: str
    """The name of its Syntax. Empty for literal text."""
    path: str
    """The file that it came from."""
    code: JSON
    """The compiled form."""
    names: Mapping[str, int] = {}
    """The variables that it needs, each with its first line."""
    mentions: Mapping[str, int] = {}
    """The variables that only the prose around it uses."""
    setting: str = ""
    """The conditions and definitions around it."""
    text: str = ""
    """As its author wrote it."""

    @classmethod
    def literal(cls, text: str) -> Template:
        """A text that contains no variables."""
        return cls("", "", text, text=text)

    def render(self, workspace: Workspace, values: Values) -> Parts | None:
        """The text with a slot for each value; None when a condition leaves all of it out."""
        if not self.syntax:
            return [self.code]
        return workspace.plugins.one(Syntax, self.syntax).render(self.code, values, self.path)

    def samples(self, workspace: Workspace, secret: Collection[str] = ()) -> Iterator[Parts]:
        """The text with placeholders, for a review: with each condition true, and false."""
        compared = re.findall(
            r"""[=!]=\s*["']([^"'\n]*)["']\s*(?:[%}]\}|\[)""", f"{self.setting}[{self.text}"
        )
        seen = set()
        for text in dict.fromkeys(["1", "", *compared[:20]]):
            values = {name: Value(text, text, name in secret) for name in self.names}
            try:
                parts = self.render(workspace, values)
            except TaskpError:
                continue  # A true value may do where a placeholder does not.
            shape = tuple(p._replace(text="") if isinstance(p, Slot) else p for p in parts or ())
            if parts and shape not in seen:
                seen.add(shape)
                yield parts

    def unknown_names(self, known: Collection[str]) -> Iterator[Problem]:
        """An error for each variable that is neither reserved nor in `known`."""
        for name, line in {**self.mentions, **self.names}.items():
            if name not in known and name not in RESERVED:
                near = did_you_mean(name, [*known, *RESERVED]) or "declare it under `inputs`."
                hint = f"{near} Write \\{{{{{name}}}}} to keep the braces."
                yield Problem(f'unknown variable "{name}"', Place(self.path, line), hint)


def compile_segments(
    workspace: Workspace, skill: Skill, segments: Sequence[Segment]
) -> list[Template]:
    """One template, in the skill's syntax, for each kept segment of its file."""
    kept = [segment for segment in segments if segment.keep]
    if not skill.syntax:
        return [Template.literal(segment.text) for segment in kept]
    place = skill.place("syntax")
    syntax = workspace.plugins.one(Syntax, skill.syntax, place=place, code=ExitCode.INVALID)

    def templates(results: Sequence[Compiled]) -> list[Template]:
        pairs = zip(results, kept, strict=True)
        return [Template(skill.syntax, place.path, *each, text=s.text) for each, s in pairs]

    try:
        return templates(syntax.compile(segments, place.path))
    except FaultyTextError as error:
        error.results = templates(error.results)
        raise


def compile_text(workspace: Workspace, skill: Skill, text: str, line: int) -> Template:
    """A template for one of the skill's texts, such as a hook or a message."""
    return compile_segments(workspace, skill, [Segment(text, line)])[0]


def _as_json(value: Value) -> str:
    return json.dumps(value.text if value.data is None else value.data, ensure_ascii=False)


def _as_url(value: Value) -> str:
    from urllib.parse import quote

    return quote(value.text, safe="", errors="surrogateescape")


ENCODINGS: Mapping[str, Callable[[Value], str]] = {"json": _as_json, "url": _as_url}
"""The filters that encode a value, by name."""
BINDINGS: Mapping[str, Binding] = {"words": "words", "quote": "quote", "raw": "raw"}
"""The filters that choose how a value reaches the shell, by name."""


def make_slot(name: str, value: Value, filters: Sequence[str], place: Place) -> Slot:
    """A slot for `value`. `filters` are any of ENCODINGS, then at most one of BINDINGS."""
    binding: Binding = "word"
    for filter_name in filters:
        if filter_name in BINDINGS:
            binding = BINDINGS[filter_name]
        else:
            value = Value(ENCODINGS[filter_name](value), secret=value.secret)
    return Slot(name, value.text, binding, value.secret, place)
