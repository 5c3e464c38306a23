"""The ways into code that `bind` leaves to a script's author: variables, and other languages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from taskp.shell.parser.nodes import SLOT, Word, slots_in
from taskp.shell.safety.analysis import analyse, marked
from taskp.shell.safety.interpreters import foreign_code
from taskp.shell.safety.taint import printed
from taskp.slots import Parts, Slot

_VARIABLE = re.compile(r"\0([A-Za-z_]\w*)")


class CodeUse(NamedTuple):
    """A slot whose value is run. `where` completes "it reaches ..."."""

    slot: Slot
    """The value."""
    where: str
    """The place that would evaluate it."""
    is_foreign: bool = False
    """It is run by a program that is no shell."""
    is_whole: bool = False
    """It is all of the code, and not pasted into the author's."""


def indirect_code(parts: Parts) -> Iterator[CodeUse]:
    """Each slot that bash runs by way of a variable, or that a program such as `awk` runs."""
    text, slots = marked(parts)
    analysis = analyse(text, slots)
    stores: dict[str, list[Word]] = {}
    for name, word in analysis.evaluation.stores:
        stores.setdefault(name, []).append(word)
    for name, need in analysis.evaluation.variables.items():
        for number in _sources(stores.get(name, ()), stores):
            yield CodeUse(slots[number], f"{need.where} through ${name}")
    for code in filter(None, map(foreign_code, analysis.found.commands)):
        for word in code.words:
            for number in _sources([word], stores):
                yield CodeUse(slots[number], code.where, True, bool(SLOT.fullmatch(word.text)))


def _sources(words: Sequence[Word], stores: Mapping[str, Sequence[Word]]) -> list[int]:
    """The slots that reach the words, through any chain of variables."""
    numbers: set[int] = set()
    waiting, unseen = list(words), dict(stores)
    while waiting:
        word = waiting.pop()
        numbers.update(slots_in(word.text))
        waiting += word.defaults + printed(each for each in word.commands if not each.piped)
        waiting += [each for name in _VARIABLE.findall(word.text) for each in unseen.pop(name, ())]
    return sorted(numbers)
