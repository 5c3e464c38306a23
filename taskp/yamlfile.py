"""YAML as people write it: scalars stay as typed, and every key remembers its line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import yaml

from taskp.errors import ExitCode, Place, Problem, TaskpError
from taskp.files import no_break_space
from taskp.records import JSON
from taskp.validation import Fault, Unquoted

__all__ = ["Document", "parse_yaml", "split_frontmatter"]

DEPTH_LIMIT = 50
VALUE_LIMIT = 200_000
TEXT_LIMIT = 20_000_000
REPAIR_LIMIT = 100

_NOTHING = ("", "~", "null", "Null", "NULL")
_COLON_IN_TEXT = re.compile(r"""(\s*(?:- +)?([\w-]+): +)([^\s"'\[{|>&*!].*?)\s*""")


class Document(NamedTuple):
    """Parsed YAML."""

    data: JSON
    """The content, with unquoted scalars as `Unquoted`."""
    path: str
    """The file."""
    lines: dict[str, int]
    """The line of each value, by dotted path in lower case: `inputs.0.name`."""
    warnings: Sequence[Problem] = ()
    """Mistakes that were read leniently."""

    def place(self, key: str) -> Place:
        """Where a dotted path is, or the nearest thing that contains it."""
        key = key.lower()
        while key and key not in self.lines:
            key = key.rpartition(".")[0]
        return Place(self.path, self.lines.get(key, 0))

    def problems(self, faults: Iterable[Fault]) -> list[Problem]:
        """Errors from `taskp.validation`, each with its line."""
        return [Problem(fault.message, self.place(fault.key), fault.hint) for fault in faults]


def parse_yaml(text: str, start: Place) -> Document:
    """Parse `text`, whose first line is at `start`. Raises TaskpError.

    An unquoted colon in a value, the commonest typo, is read as text, with a warning.
    """
    warnings: list[Problem] = []
    while True:
        try:
            builder = _Builder(text, start)
            return Document(builder.document(), start.path, builder.lines, warnings)
        except yaml.MarkedYAMLError as error:
            if pasted := no_break_space(text, start):
                raise TaskpError.of([pasted]) from None
            at = error.problem_mark.line if error.problem_mark else 0
            lines = text.split("\n")
            line = lines[at] if at < len(lines) else ""
            typo = _COLON_IN_TEXT.fullmatch(line)
            is_colon = "mapping values" in str(error.problem)
            if not (typo and is_colon and len(warnings) < REPAIR_LIMIT):
                hint = "indent with spaces." if re.match(r" *\t", line) else None
                reason = " ".join(filter(None, [error.problem, error.context]))
                raise _invalid(f"invalid YAML: {reason}", start.down(at), hint) from None
            lines[at] = typo[1] + json.dumps(typo[3], ensure_ascii=False)
            text = "\n".join(lines)
            message = f"{typo[2]} contains a colon, which other YAML parsers reject"
            warnings.append(Problem(message, start.down(at), "put it in quotes.", "warning"))
        except yaml.YAMLError as error:
            raise _invalid(f"invalid YAML: {str(error).splitlines()[0]}", start) from None


def split_frontmatter(text: str, path: str) -> tuple[Document, str, int]:
    """A Markdown file's frontmatter (a table, maybe empty), its body, and the body's first line."""
    opening = re.match(r"\s*---[ \t]*\n", text)
    if not opening:
        return Document({}, path, {}), text, 1
    start = Place(path, text.count("\n", 0, opening.end()) + 1)
    closing = re.compile(r"^(---|\.\.\.)[ \t]*(\n|\Z)", re.MULTILINE).search(text, opening.end())
    if not closing:
        raise _invalid(
            "the frontmatter is never closed", start.down(-1), "close it with a line of ---."
        )
    document = parse_yaml(text[opening.end() : closing.start()], start)
    if not isinstance(document.data, dict | None):
        raise _invalid("the frontmatter must be lines of `key: value`", start)
    body_line = text.count("\n", 0, closing.end()) + 1
    return document._replace(data=document.data or {}), text[closing.end() :], body_line


def _invalid(message: str, place: Place, hint: str | None = None) -> TaskpError:
    return TaskpError(message, code=ExitCode.INVALID, place=place, hint=hint)


class _Builder:
    """Builds data from the parser's events, which is where depth and aliases can be bounded."""

    def __init__(self, text: str, start: Place) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=yaml.CBaseLoader)
        self.start = start
        self.lines: dict[str, int] = {"": start.line}
        self.anchors: dict[str, tuple[JSON, int, int, int]] = {}
        self.values = self.characters = self.deepest = 0

    def document(self) -> JSON:
        data = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(self.events)
                if (found := self.value(first, "", 0)) is not None:
                    if data is not None:
                        raise _invalid(
                            "the file contains a second YAML document", self.place(first)
                        )
                    data = found
        return data

    def place(self, event: Any) -> Place:
        return self.start.down(event.start_mark.line)

    def value(self, event: Any, path: str, depth: int, *, nullable: bool = True) -> JSON:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                hint = "put quotes around text that starts with *."
                raise _invalid(f"unknown alias *{event.anchor}", self.place(event), hint)
            data, values, characters, height = self.anchors[str(event.anchor)]
            self.count(event, values, characters, depth + height)
            return data
        before = self.values, self.characters, self.deepest
        self.deepest = 0
        self.count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.MappingStartEvent):
            data = self.mapping(path, depth + 1)
        elif isinstance(event, yaml.SequenceStartEvent):
            data = self.sequence(path, depth + 1)
        elif event.style:
            data = event.value
            if event.style in "|>":
                self.lines[path] = self.place(event).line + 1
        else:
            data = None if nullable and event.value in _NOTHING else Unquoted(event.value)
        if event.anchor:
            size = self.values - before[0], self.characters - before[1], self.deepest - depth
            self.anchors[event.anchor] = (data, *size)
        self.deepest = max(self.deepest, before[2])
        return data

    def count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > DEPTH_LIMIT:
            raise _invalid(f"YAML is nested deeper than {DEPTH_LIMIT} levels", self.place(event))
        if self.values > VALUE_LIMIT or self.characters > TEXT_LIMIT:
            limit = f"{VALUE_LIMIT:,} values or {TEXT_LIMIT // 10**6} MB"
            raise _invalid(f"YAML contains more than {limit}, counting aliases", self.place(event))

    def sequence(self, path: str, depth: int) -> list[JSON]:
        items: list[JSON] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            inner = f"{path}.{len(items)}".lstrip(".")
            self.lines[inner] = self.place(event).line
            items.append(self.value(event, inner, depth, nullable=False))
        return items

    def mapping(self, path: str, depth: int) -> dict[str, JSON]:
        table: dict[str, JSON] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self.value(event, path, depth, nullable=False)
            if not isinstance(key, str):
                hint = "put quotes around text that starts with {{."
                raise _invalid("a key must be text", self.place(event), hint)
            if key in table:
                raise _invalid(f'"{key}" is given twice', self.place(event))
            inner = f"{path}.{key}".lstrip(".").lower()
            self.lines[inner] = self.place(event).line
            table[str(key)] = self.value(next(self.events), inner, depth)
        merged = table.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise _invalid("<< needs a table to merge", self.place(event))
            table = base | table
        return table
