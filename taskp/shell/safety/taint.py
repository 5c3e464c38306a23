"""Follows slots through substitutions and pipes, as far as a script's text shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from taskp.shell.parser.nodes import Command, Word, slots_in
from taskp.shell.safety.programs import program, unwrap

T = TypeVar("T")

# Programs whose output holds none of the text that they read.
_DIGESTS = frozenset({"cksum", "md5", "md5sum", "sha1sum", "sha256sum", "shasum", "wc"})


def joined(words: Sequence[Word]) -> Word:
    """The words as one text, the way that eval, ssh and echo join them."""
    whole = Word(" ".join(word.text for word in words))
    for word in words:
        whole.defaults += word.defaults + (word.items or [])
        whole.commands += word.commands
    return whole


def reaching(word: Word) -> set[int]:
    """The slots whose text can end up in `word`."""
    return {*slots_in(word.text), *reaching_indirectly(word)}


def reaching_indirectly(word: Word) -> set[int]:
    """The slots whose text can end up in `word` through its expansions."""
    sources = word.defaults + printed(command for command in word.commands if not command.piped)
    return {number for source in sources for number in reaching(source)}


def fed(command: Command, seen: set[int] | None = None) -> list[Word]:
    """The words that can show in the input of `command`.

    Inputs in `seen` are left out and the others are added, so that asking about every command
    of a pipeline or group takes one walk.
    """
    seen = set() if seen is None else seen
    return _unseen(command.stdin, seen) + printed(_unseen(command.feeders, seen), seen)


def printed(commands: Iterable[Command], seen: set[int] | None = None) -> list[Word]:
    """The words that can show in the output of `commands`."""
    words: list[Word] = []
    waiting, seen = list(commands), set() if seen is None else seen
    while waiting:
        command = waiting.pop()
        name, given = _named(command)
        if name in ("echo", "printf"):
            escapes = name == "printf" and given and re.fullmatch(r"(%q|[^%\0])*", given[0].text)
            words += () if escapes else given
        elif name not in _DIGESTS and not (name == "grep" and any(w.text == "-c" for w in given)):
            words += _unseen(command.stdin, seen)
            waiting += _unseen(command.feeders, seen)
    return words


def printed_exactly(commands: Sequence[Command]) -> Word | None:
    """The output of `commands`, if they only write out text of the script, unchanged."""
    lines: list[Word] = []
    for command in commands:
        name, given = _named(command)
        if name == "echo" and given and not given[0].text.startswith(("-", "\0")):
            lines.append(joined(given))
        elif name == "printf" and given and given[0].text == "%s\\n":
            lines += given[1:]
        elif name == "cat" and command.stdin and not given:
            lines.append(command.stdin[-1])
        else:
            return None
    whole = joined(lines)
    whole.text = "\n".join(line.text for line in lines)
    return whole


def _unseen(items: list[T], seen: set[int]) -> list[T]:
    if id(items) in seen:
        return []
    seen.add(id(items))
    return items


def _named(command: Command) -> tuple[str, Sequence[Word]]:
    _, words = unwrap(command.words)
    return (program(words[0]), words[1:]) if words else ("", ())
