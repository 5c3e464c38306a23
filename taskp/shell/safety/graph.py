"""Where text can flow in a script, and the places where it would be evaluated.

A node is the label of a mark (a slot's number or a variable's name), a file, or a label that
starts with two underscores for anything else, such as a command's output.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
from itertools import count
from typing import NamedTuple

from taskp.shell.parser.nodes import Need

FILE = "the file "


def is_pattern(node: str) -> bool:
    """Whether `node` stands for any file whose name matches it."""
    return node.startswith(FILE) and any(sign in node for sign in "*?[")


class Form(IntEnum):
    """How much is known of a value after it has flowed somewhere."""

    AMBIENT = -1
    """It is among many that a script may read, as from the whole environment."""
    POSSIBLE = 0
    """A program got it, and may have printed it."""
    PART = 1
    """It was cut or edited."""
    TEXT = 2
    """It is there as it was given."""
    QUOTED = 3
    """It is there, quoted for a shell."""


class Edge(NamedTuple):
    """A flow to `target`, which keeps at most the form `keeps`."""

    target: str
    keeps: Form = Form.QUOTED
    quotes: bool = False
    within: str = ""
    """The text that the source is part of. It decides whether a value's quoting still protects."""


class Use(NamedTuple):
    """A value's arrival at a place that evaluates it. `via` is the last variable or file."""

    need: Need
    form: Form
    via: str


class Reach(NamedTuple):
    """Where a value is evaluated, and the variables and files that contain it afterwards."""

    uses: list[Use]
    holders: set[tuple[str, Form]]


class Graph:
    """The flows of one script, whatever order its commands run in.

    `unquote` answers for a quoted value in a text that a shell may run: None if the quoting would
    not protect it, or else the variables that the text would put it in.
    """

    def __init__(self, unquote: Callable[[str, str], set[str] | None]) -> None:
        self.edges: dict[str, list[Edge]] = {}
        self.needs: dict[str, list[Need]] = {}
        self._unquote = unquote
        self._numbers = count()
        self._reached: dict[tuple[str, Form], Reach] = {}

    def node(self) -> str:
        """A new node."""
        return f"__n{next(self._numbers)}"

    def link(self, source: str, edge: Edge) -> None:
        """Note a flow from `source`."""
        self.edges.setdefault(source, []).append(edge)

    def require(self, node: str, need: Need) -> None:
        """Note that what `node` contains is evaluated."""
        self.needs.setdefault(node, []).append(need)

    def reach(self, origin: str, form: Form = Form.TEXT) -> Reach:
        """Follow a value from `origin`."""
        if (origin, form) not in self._reached:
            self._reached[origin, form] = self._follow(origin, form)
        return self._reached[origin, form]

    def feeding(self, kinds: Collection[str]) -> set[str]:
        """The nodes whose text arrives unedited at a need of one of `kinds`."""
        sources: dict[str, list[str]] = {}
        for node in {*self.edges, *(edge.target for each in self.edges.values() for edge in each)}:
            for edge in self._edges_from(node):
                if edge.keeps >= Form.TEXT:
                    sources.setdefault(edge.target, []).append(node)
        found = [node for node, needs in self.needs.items() if any(n.kind in kinds for n in needs)]
        for node in found:
            found += sources.pop(node, ())
        return set(found)

    def _follow(self, origin: str, start: Form) -> Reach:
        reach = Reach([], set())
        waiting = [(origin, start, "")]
        seen = {(origin, start, False)}
        for node, form, via in waiting:
            reach.uses.extend(Use(need, form, via) for need in self.needs.get(node, ()))
            for target, after in self._next(node, form):
                if is_named := not target.startswith("__"):
                    reach.holders.add((target, after))
                is_argument = target.rpartition("_")[2].isdigit() and target[2:3] != "n"
                through = target if is_named else via or ("a function" if is_argument else "")
                if (key := (target, after, bool(through))) not in seen:
                    seen.add(key)
                    waiting.append((target, after, through))
        return reach

    def _next(self, node: str, form: Form) -> Iterator[tuple[str, Form]]:
        for edge in self._edges_from(node):
            after = Form.QUOTED if edge.quotes else min(form, edge.keeps)
            if after == Form.QUOTED and edge.within:
                variables = self._unquote(edge.within, node)
                after = Form.TEXT if variables is None else after
                yield from ((variable, Form.TEXT) for variable in variables or ())
            yield edge.target, after

    def _edges_from(self, node: str) -> list[Edge]:
        if not node.startswith(FILE):
            return self.edges.get(node, [])
        return [
            edge
            for name, edges in self.edges.items()
            if name.startswith(FILE) and (fnmatchcase(name, node) or fnmatchcase(node, name))
            for edge in edges
        ]
