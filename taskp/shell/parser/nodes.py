"""What reading a script finds: its words and commands, and where each slot stands.

A script is read with a mark in place of each slot: NUL, the slot's number, and byte 1. No script
holds a NUL, so no text can pass for a mark. In the text of a word, a mark with a variable's name
(or with nothing) stands for an expansion, whose result is not known before the script runs.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

SLOT = re.compile(r"\0(\d+)\x01")
UNKNOWN = "\0\1"

Quoting = Literal[
    "bare",
    "double",
    "single",
    "ansi",
    "heredoc",
    "verbatim",
    "arithmetic",
    "replacement",
    "inline",
    "comment",
]
Kind = Literal["integer", "digits", "name", "plain", "quotable", "operand", "nothing"]


def mark(label: int | str) -> str:
    """The mark of a slot's number or of a variable's name."""
    return f"\0{label}\1"


def slots_in(text: str) -> list[int]:
    """The numbers of the slots marked in `text`."""
    return [int(number) for number in SLOT.findall(text)]


class Site(NamedTuple):
    """How the text around a slot is quoted.

    At a `fragile` site quotes would not protect a value that was written there: backticks and
    here-documents end whatever the quotes say, and a backslash or `$` changes the first quote.
    """

    quoting: Quoting
    backticks: int = 0
    fragile: bool = False
    in_braces: bool = False


class Need(NamedTuple):
    """The kind of value that is harmless where bash reads it again, and what that place is."""

    kind: Kind
    where: str


class Word:
    """A word with its quotes removed, and the words and commands that its expansions draw on."""

    __slots__ = ("commands", "defaults", "items", "source", "text")

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.source = text
        self.defaults: list[Word] = []
        self.commands: list[Command] = []
        self.items: list[Word] | None = None

    def with_text(self, text: str) -> Word:
        """A part of this word, which may draw on all that the whole does."""
        part = Word(text)
        if "\0" in SLOT.sub("", text):
            part.defaults, part.commands = self.defaults, self.commands
        return part


class Command:
    """A simple command. `feeders` are the commands on the other side of its input pipe."""

    __slots__ = ("assignments", "end", "feeders", "line", "piped", "redirected", "stdin", "words")

    def __init__(self, line: int) -> None:
        self.line = line
        self.end = 0
        self.assignments: list[Word] = []
        self.words: list[Word] = []
        self.stdin: list[Word] = []
        self.feeders: list[Command] = []
        self.piped = False
        self.redirected = False


class Findings:
    """Everything found in one script, in its substitutions and in its here-documents."""

    def __init__(self, *, unquote_heredocs: bool = True) -> None:
        self.unquote_heredocs = unquote_heredocs
        self.sites: dict[int, Site] = {}
        self.commands: list[Command] = []
        self.evaluated: list[tuple[Word, Need]] = []
        self.subscripts: list[tuple[str, Word]] = []
        self.stores: list[tuple[str, Word]] = []
        self.single_quoted: list[tuple[int, str]] = []
        self.functions: set[str] = set()
        self.delimiters: set[str] = set()
        self.unsure = False
