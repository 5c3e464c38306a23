"""Follows values from one script of a run to the next, and checks each script against them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from taskp.shell.parser.nodes import EVERYTHING, SLOT, mark, parameter
from taskp.shell.parser.parser import DECLARATIONS
from taskp.shell.safety import policy
from taskp.shell.safety.analysis import Analysis, analyse, marked
from taskp.shell.safety.evaluation import is_evaluator
from taskp.shell.safety.graph import FILE, Form, Graph, Use, is_pattern
from taskp.shell.safety.variables import ANY_VARIABLE
from taskp.slots import INPUT_PREFIX, Parts, Slot, is_harmless

_MOST_DEFINITIONS = 4
_SHORTEST_COPY = 2

Source = tuple[Slot, str, Form, str]
"""A value, the node where it starts, its form there, and what it has passed through."""


class Tracker:
    """The values that variables and files contain, and the definitions of the scripts so far."""

    def __init__(self, inherited: Iterable[tuple[str, Slot, int]] = ()) -> None:
        self.held: dict[str, set[tuple[Slot, Form]]] = {}
        self.history: list[tuple[str, Slot, int]] = []
        """Each variable or file in `held`, its value and that value's form, oldest first."""
        self._patterns: set[str] = set()
        for holder, slot, form in inherited:
            self._hold(holder, slot, Form(form))
        self._definitions: dict[str, list[str]] = {}
        self._kept = 0

    def add(
        self, parts: Parts, args: Sequence[str], env: Mapping[str, str], *, check: bool
    ) -> None:
        """Take in a script. With `check`, first raise if a value could act as code in it."""
        text, slots = marked(parts)
        analysis = analyse(text, slots, earlier=self._earlier(text))
        graph = analysis.evaluation.graph
        slots = unpadded(slots, graph)
        reads_any = analysis.evaluation.doubt or EVERYTHING in graph.edges
        is_copied = any(name in env and not name.startswith(INPUT_PREFIX) for name in graph.edges)
        inputs = [
            Slot(name, env[name], secret=True, spelling=f"${name}")
            for name in (env if reads_any or is_copied else graph.edges)
            if name.startswith(INPUT_PREFIX) and name in env
        ]
        sources = [*_own(slots, args), *((slot, slot.name, Form.TEXT, "") for slot in inputs)]
        sources += self._inherited(graph, inputs, env)
        if reads_any:
            values = [source[0] for source in sources]
            values += (slot for held in self.held.values() for slot, _ in held)
            sources += ((slot, EVERYTHING, Form.AMBIENT, "") for slot in dict.fromkeys(values))
        if check:
            _check(analysis, slots, sources)
        for slot, node, form, _ in sources:
            if not is_harmless(slot.text):
                for holder, after in graph.reach(node, form).holders:
                    self._hold(holder, slot, after)
        self._define(analysis, slots)

    def _hold(self, holder: str, slot: Slot, form: Form) -> None:
        if (slot, form) not in (held := self.held.setdefault(holder, set())):
            held.add((slot, form))
            self.history.append((holder, slot, form))
            if is_pattern(holder):
                self._patterns.add(holder)

    def _inherited(
        self, graph: Graph, inputs: Sequence[Slot], env: Mapping[str, str]
    ) -> Iterator[Source]:
        """The values in the variables and files that a script reads."""
        for slot, form in self.held.get(ANY_VARIABLE, ()):
            yield slot, ANY_VARIABLE, form, ANY_VARIABLE
        read = {node for node in graph.edges if node.startswith(FILE)}
        if any(map(is_pattern, read)):
            files = [name for name in self.held if name.startswith(FILE)]
        else:
            files = sorted(read | self._patterns) if read else []
        for name in [*(node for node in graph.edges if not node.startswith(FILE)), *files]:
            via = "a function" if name.startswith("__") else name
            yield from ((slot, name, form, via) for slot, form in self.held.get(name, ()))
            if name in env and name not in self.held and not name.startswith(INPUT_PREFIX):
                # Something other than a script may have copied a value there, such as `env:`.
                copied = (
                    slot
                    for slot in inputs
                    if len(slot.text) >= _SHORTEST_COPY and not is_harmless(slot.text)
                )
                yield from (
                    (s, name, Form.TEXT, name) for s in copied if _is_copied(s.text, env[name])
                )

    def _earlier(self, text: str) -> list[str]:
        """The definitions that `text` uses, and those that they use in turn."""
        texts, seen = [text], set()
        for each in texts:
            for name in re.findall(r"\w+", each) + re.findall(r"[\w:.-]+", each):
                if name in self._definitions and name not in seen:
                    seen.add(name)
                    texts += self._definitions[name]
        return texts[1:]

    def _define(self, analysis: Analysis, slots: Sequence[Slot]) -> None:
        """Keep the functions, attributes and assignments that change what later text means."""

        def keep(found: re.Match[str]) -> str:
            self._kept += 1
            slot = slots[int(found[1])]
            self.held[name := f"__kept{self._kept}"] = {(slot, _form(slot))}
            return mark(name)

        new = [
            (name, function.source)
            for name, functions in analysis.found.functions.items()
            for function in functions
        ]
        new += analysis.evaluation.definitions()
        for name, letters in analysis.evaluation.variables.attributes.items():
            if options := "".join(sorted(letters & set("iAn"))):
                new.append((name, f"declare -{options} {name}"))
        for command in analysis.found.commands:
            declares = bool(command.words) and command.words[0].text in DECLARATIONS
            for word in command.words[1:] if declares else command.assignments:
                name, equals, _ = word.text.partition("=")
                # It may name a program or a file. Where values flow is in `held` already.
                if equals and word.items is not None:
                    items = " ".join(item.source for item in word.items)
                    new.append((name.rstrip("+"), f"{name}=({items})"))
                elif equals and (word.source.count("\0") == 0 or "\0" not in word.text):
                    new.append((name.rstrip("+"), word.source))
        for name, source in new:
            known = self._definitions.setdefault(name, [])
            if source not in known:
                known[:] = [*known[1 - _MOST_DEFINITIONS :], SLOT.sub(keep, source)]


def unpadded(slots: Sequence[Slot], graph: Graph) -> list[Slot]:
    """The slots, with no blanks around those that are read as numbers, as BSD `wc` pads them."""
    return [
        slot._replace(text=slot.text.strip(" \t"))
        if any(
            use.need.kind in ("integer", "digits") and use.form >= Form.TEXT and not use.via
            for use in graph.reach(str(number)).uses
        )
        else slot
        for number, slot in enumerate(slots)
    ]


def refuse_harmful(analysis: Analysis, slots: Sequence[Slot]) -> None:
    """Raise for the first of `slots` that could act as code in this script alone."""
    sources = list(_own(slots, ()))
    sources += [(slot, EVERYTHING, Form.AMBIENT, "") for slot in slots]
    _check(analysis, slots, sources)


def uses_of(graph: Graph, number: int, slot: Slot) -> list[Use]:
    """The places that evaluate a slot, the nearest and strictest first."""
    return _ordered(graph.reach(str(number), _form(slot)).uses)


def _own(slots: Sequence[Slot], args: Sequence[str]) -> Iterator[Source]:
    for number, slot in enumerate(slots):
        yield slot, str(number), _form(slot), ""
    for position, text in enumerate(args, 1):
        slot = Slot(str(position), text, spelling=f"${{{position}}}")
        for label in position, "all":
            yield slot, parameter("", label), Form.TEXT, ""


def _check(analysis: Analysis, slots: Sequence[Slot], sources: Sequence[Source]) -> None:
    graph, doubt = analysis.evaluation.graph, analysis.evaluation.doubt
    for slot, node, form, via in sources:
        reach = graph.reach(node, form)
        uses = [use._replace(via=use.via or via) for use in reach.uses]
        if node == ANY_VARIABLE or any(name == ANY_VARIABLE for name, _ in reach.holders):
            variables = (name for name in graph.edges if name.isidentifier() and name[:2] != "__")
            anywhere = (use for n in variables for use in graph.reach(n, Form.POSSIBLE).uses)
            uses += (use._replace(via=ANY_VARIABLE) for use in anywhere)
        for use in _ordered(uses):
            names = [w.rpartition("/")[2] for n in use.need.namers for w in slots[n].text.split()]
            if not names or any(map(is_evaluator, names)):
                policy.check(slot, use)
    for slot in dict.fromkeys(source[0] for source in sources) if doubt else ():
        if doubt and policy.has_active_subscript(slot.text):
            raise policy.refusal(
                slot, Use(doubt, Form.POSSIBLE, ""), policy.NO_SUBSCRIPT, slot.text
            )


def _is_copied(value: str, text: str) -> bool:
    return value in text or json.dumps(value, ensure_ascii=False) in text


def _ordered(uses: Sequence[Use]) -> list[Use]:
    weak = ("quotable", "split", "subscript")
    return sorted(dict.fromkeys(uses), key=lambda use: (bool(use.via), use.need.kind in weak))


def _form(slot: Slot) -> Form:
    return Form.QUOTED if slot.binding == "quote" else Form.TEXT
