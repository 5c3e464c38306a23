"""What reading a script finds: its words and commands, and where each slot is.

A script is read with a mark in place of each slot: NUL, the slot's number, and byte 1. No script
contains a NUL, so no text can pass for a mark. In the text of a word, a mark with a variable's name
(or with nothing) stands for an expansion, whose result is not known before the script runs.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

SLOT = re.compile(r"\0(\d+)\x01")
MARK = re.compile(r"\0(\w*)\x01")
UNKNOWN = "\0\1"
NUMBER = "\0__number\1"
"""An expansion that can only give a number, such as `$?` or `${#name}`."""
EVERYTHING = "__everything"
"""Stands for any variable at all, as `${!name}` may read."""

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
Kind = Literal[
    "integer",
    "digits",
    "name",
    "subscript",
    "split",
    "plain",
    "quotable",
    "quoted",
    "inert",
    "foreign",
    "literal",
    "format",
    "operand",
    "nothing",
]


def mark(label: int | str) -> str:
    """The mark of a slot's number or of a variable's name."""
    return f"\0{label}\1"


def parameter(scope: str, position: int | str) -> str:
    """The label of `$1` and so on, or of `all`, `input` or `output`, in a function or script."""
    return f"__{scope.encode(errors='replace').hex()}_{position}"


def keys_of(array: str) -> str:
    """The label of an array's keys."""
    return f"{array}__keys"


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
    hint: str = ""
    delimiter: str = ""
    """The character that would end the literal in which the value is."""
    is_whole: bool = False
    """The text is a whole script, so even plain words in a row would be a command."""
    namers: tuple[int, ...] = ()
    """Slots that name the command. If any, the need applies only when they name an evaluator."""
    fits_real_values: bool = False
    """Every sensible value passes, as host names do, so `check` has nothing to warn of."""


class Word:
    """A word with its quotes removed, and the words and commands that its expansions draw on."""

    __slots__ = ("commands", "defaults", "edited", "items", "source", "splits", "text")

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.source = text
        self.defaults: list[Word] = []
        self.edited: list[str] = []
        """The marks of variables that it contains in part, as `${name%.*}` does."""
        self.commands: list[Command] = []
        self.items: list[Word] | None = None
        self.splits = False
        """It has an unquoted expansion, so it may become several words."""

    def with_text(self, text: str) -> Word:
        """A part of this word, which may draw on all that the whole does."""
        part = Word(text)
        part.splits = self.splits
        if "\0" in SLOT.sub("", text):
            part.defaults, part.edited, part.commands = self.defaults, self.edited, self.commands
        return part


class Command:
    """A simple command. `feeders` are the commands on the other side of its input pipe."""

    def __init__(self, line: int, scope: str = "") -> None:
        self.line = line
        self.scope = scope
        """The function that it is in."""
        self.end = 0
        self.assignments: list[Word] = []
        self.words: list[Word] = []
        self.stdin: list[Word] = []
        self.feeders: list[Command] = []
        self.outputs: list[Word] = []
        """The files that it is redirected to."""
        self.shares_input = False
        """Its input is that of a whole group, so it may not read any."""
        self.piped = False
        self.redirected = False


class Function(NamedTuple):
    """A function's definition as written, and the commands of its body."""

    source: str
    body: list[Command]


class Findings:
    """Everything found in one script, in its substitutions and in its here-documents."""

    def __init__(self, *, unquote_heredocs: bool = True, scope: str = "") -> None:
        self.scope = scope
        self.unquote_heredocs = unquote_heredocs
        self.sites: dict[int, Site] = {}
        self.commands: list[Command] = []
        self.evaluated: list[tuple[Word, Need]] = []
        self.subscripts: list[tuple[str, Word]] = []
        self.stores: list[tuple[str, Word]] = []
        self.single_quoted: list[tuple[int, str]] = []
        self.functions: dict[str, list[Function]] = {}
        self.delimiters: set[str] = set()
        self.unsure = False
