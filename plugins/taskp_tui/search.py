"""Fuzzy search: every word of the query must match the name or the description."""

from __future__ import annotations

import re
from collections.abc import Sequence
from operator import itemgetter
from typing import Generic, Protocol, TypeVar

SEPARATORS = " -_:./"
QUERY_LIMIT = 200
_DESCRIPTION = 10_000
"""Added to the cost of a match in the description, so that any match in a name comes first."""


class Searchable(Protocol):
    """Something with a name and a description, both as `fold` gives them."""

    @property
    def folded(self) -> tuple[str, str]: ...


T = TypeVar("T", bound=Searchable)


def fold(text: str) -> str:
    """`text` without differences of case or width, each character still in its place."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    forms = ((normalize("NFKC", each).lower(), each) for each in text)
    return "".join(form if len(form) == 1 else each for form, each in forms)


class _Term:
    """One word of a query. Its patterns never backtrack, so no text can make them slow."""

    def __init__(self, word: str) -> None:
        self.word = word
        first, *rest = letters = [re.escape(letter) for letter in word]
        self._in_name = re.compile("".join(f"[^{c}]*+({c})" for c in letters)).match
        # Prose contains almost any letters in order, so there they must be within one word.
        self._in_prose = re.compile(
            f"({first})" + "".join(f"[^{c} ]{{0,3}}+({c})" for c in rest)
        ).search

    def cost(self, name: str, description: str) -> int | None:
        """How poorly it matches; None if it does not."""
        word = self.word
        if (at := name.find(word)) >= 0:
            if at == 0:
                return 0 if len(name) == len(word) else 2
            if name.endswith(f":{word}"):
                return 1
            return 3 if name[at - 1] in SEPARATORS else 6
        if found := self._in_name(name):
            cost, end = 4, 0
            for start, after in found.regs[1:]:
                if start != end and name[start - 1] not in SEPARATORS:
                    cost += 3 + start - end
                end = after
            return cost
        if (at := description.find(word)) >= 0:
            return _DESCRIPTION + (at > 0 and description[at - 1] != " ")
        return _DESCRIPTION + 2 if self._in_prose(description) else None

    def positions(self, name: str, description: str) -> tuple[Sequence[int], Sequence[int]]:
        """The characters that match, in the name and in the description."""
        if in_name := self._places(name, self._in_name(name)):
            return in_name, ()
        return (), self._places(description, self._in_prose(description))

    def _places(self, text: str, found: re.Match[str] | None) -> Sequence[int]:
        if (at := text.find(self.word)) >= 0:
            return range(at, at + len(self.word))
        return [start for start, _ in found.regs[1:]] if found else ()


class Search(Generic[T]):
    """A query over some items. A keystroke costs only the word that it changes."""

    def __init__(self, items: Sequence[T]) -> None:
        self._terms: list[_Term] = []
        self._stages = [[(0, item) for item in items]]
        """The items that match the first terms, with their costs: for no term, one, two."""

    def rank(self, query: str) -> list[T]:
        """The items that match, best first. Equal matches keep their order."""
        words = fold(query[:QUERY_LIMIT]).split()
        while [term.word for term in self._terms] != words[: len(self._terms)]:
            del self._terms[-1], self._stages[-1]
        for term in map(_Term, words[len(self._terms) :]):
            self._terms.append(term)
            self._stages.append(
                [
                    (total + cost, item)
                    for total, item in self._stages[-1]
                    if (cost := term.cost(*item.folded)) is not None
                ]
            )
        return [item for _, item in sorted(self._stages[-1], key=itemgetter(0))]

    def positions(self, item: T) -> tuple[set[int], set[int]]:
        """The characters that the last query matches, in the name and in the description."""
        found = [term.positions(*item.folded) for term in self._terms]
        return {at for name, _ in found for at in name}, {at for _, text in found for at in text}
