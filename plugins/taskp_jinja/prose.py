"""The tags between fences, and which of them a step depends on."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_WORD = re.compile(r"[^\W\d]\w*")
_TARGETS = re.compile(r"\{%[-+]?\s*(?:set|macro)\s+(\(?[\w\s,]*)(\.?)")
_COUNTER = re.compile(r"\{%[-+]?\s*set\s+(\w+)\s*=\s*(?:(\w+)\s*\+\s*)?([0-9]{1,9})\s*[-+]?%\}")
# With one of these a call, or an assignment to an attribute, can change what others read.
_MUTABLE = frozenset({"namespace", "cycler", "joiner"})


class Piece(NamedTuple):
    """A tag with its keyword, or the text between two tags."""

    line: int
    source: str
    keyword: str = ""
    opens: bool = False


class _Statement(NamedTuple):
    """A single tag, or a whole block once it is closed."""

    pieces: Sequence[Piece]
    defines: Sequence[str] = ()
    is_certain: bool = False
    """It has run whenever a later statement does, so it hides earlier definitions."""
    number: int | None = None
    """The value that it assigns, if that is a known whole number."""


class Prose:
    """The tags so far. Giving each step all of them would take quadratic time."""

    def __init__(self) -> None:
        self._statements: list[_Statement] = []
        self._blocks: list[list[int]] = []
        """For each open block, the positions of its opening tag and of its branches."""
        self._definers: dict[str, list[int]] = {}
        self._effects: list[int] = []
        self._has_mutable = False

    @property
    def open_tags(self) -> list[Piece]:
        """The opening tag of each block that is still open."""
        return [self._statements[block[0]].pieces[0] for block in self._blocks]

    def add(self, piece: Piece) -> None:
        """Take the next piece."""
        is_defining = any(tag.keyword in ("macro", "set") for tag in self.open_tags)
        if not (piece.keyword or is_defining):
            return
        self._has_mutable |= not _MUTABLE.isdisjoint(_WORD.findall(piece.source))
        here = len(self._statements)
        if piece.keyword.startswith("end") and self._blocks:
            pieces = [*self._take_from(self._blocks.pop()[0]), piece]
            if is_defining or any(each.keyword in ("macro", "set") for each in pieces):
                self._push(pieces)
            return
        if piece.opens:
            self._blocks.append([here])
        elif piece.keyword in ("elif", "else") and self._blocks:
            for at in range(self._blocks[-1][-1], here):
                self._statements[at] = self._statements[at]._replace(is_certain=False)
            self._blocks[-1].append(here)
        self._push([piece])

    def needed_by(self, step: Piece) -> list[Piece]:
        """The conditions around a step, and the definitions that it or they read."""
        end = len(self._statements)
        needed = {at for block in self._blocks for at in block}
        needed.update(self._effects if self._has_mutable else ())
        readers = [([step], end), *((list(self._statements[at].pieces), at) for at in needed)]
        while readers:
            pieces, position = readers.pop()
            for at in self._read_by(pieces, position):
                if at not in needed:
                    needed.add(at)
                    readers.append((list(self._statements[at].pieces), at))
        return [piece for at in sorted(needed) for piece in self._statements[at].pieces]

    def _read_by(self, pieces: Sequence[Piece], position: int) -> Iterator[int]:
        # A macro reads its variables when it is called, which may be anywhere below.
        is_macro = any(piece.keyword == "macro" for piece in pieces)
        for word in {word for piece in pieces for word in _words_read(piece)}:
            definers = self._definers.get(word, [])
            count = len(definers) if is_macro else bisect_left(definers, position)
            for rank in reversed(range(count)):
                yield definers[rank]
                if self._statements[definers[rank]].is_certain and not is_macro:
                    break

    def _push(self, pieces: Sequence[Piece]) -> None:
        first, here = pieces[0], len(self._statements)
        targets = [found for piece in pieces if (found := _TARGETS.match(piece.source))]
        defines = list(dict.fromkeys(name for found in targets for name in _WORD.findall(found[1])))
        is_certain = first.keyword == "set" and len(pieces) == 1 and not any(t[2] for t in targets)
        number = self._count(first) if is_certain else None
        if number is not None and _words_read(first):
            ends = "\n" * first.source.count("\n")
            pieces = [first._replace(source=f"{{% set {defines[0]} = {number} {ends}%}}")]
        self._statements.append(_Statement(pieces, defines, is_certain, number))
        for name in defines:
            self._definers.setdefault(name, []).append(here)
        if any(t[2] for t in targets) or (targets and any("(" in p.source for p in pieces)):
            self._effects.append(here)

    def _count(self, piece: Piece) -> int | None:
        """The value of `set n = 1` or `set n = n + 1`, so that a step needs only the last count."""
        found = _COUNTER.fullmatch(piece.source)
        if not found or any(tag.keyword != "if" for tag in self.open_tags):
            return None
        if not found[2]:
            return int(found[3])
        last = self._statements[at[-1]] if (at := self._definers.get(found[2])) else None
        if last and last.is_certain and last.number is not None:
            return last.number + int(found[3])
        return None

    def _take_from(self, start: int) -> list[Piece]:
        taken = self._statements[start:]
        del self._statements[start:]
        del self._effects[bisect_left(self._effects, start) :]
        for name in (name for statement in taken for name in statement.defines):
            self._definers[name].pop()
        return [piece for statement in taken for piece in statement.pieces]


def _words_read(piece: Piece) -> list[str]:
    target = _TARGETS.match(piece.source)
    return _WORD.findall(piece.source[target.end() :] if target and not target[2] else piece.source)
