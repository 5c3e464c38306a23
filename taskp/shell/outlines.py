"""What a script is made of, for readers of shell text that was not written for taskp."""

from __future__ import annotations

import re
from typing import NamedTuple

from taskp.shell.parser.nodes import Command, Findings, Quoting, Word, mark
from taskp.shell.parser.parser import DECLARATIONS, Reader
from taskp.slots import Parts, Slot

_EXPANSION = re.compile(r"\{#?([A-Za-z_]\w*+)(?!(?:\[[^]]*\])?:?[-=+])|([A-Za-z_]\w*)", re.A)
_NAMING = frozenset({"getopts", "let", "mapfile", "read", "readarray", "unset"})
_NAME = re.compile(r"([A-Za-z_]\w*)(?:$|\[|\+?=)", re.A)


class Invocation(NamedTuple):
    """A simple command."""

    words: list[str]
    """Its words without their quotes. One that contains an expansion is as written."""
    is_redirected: bool
    """Whether a pipe, file or here-document is its input, or a pipe its output."""


class Outline(NamedTuple):
    """The commands and variables of a script."""

    commands: list[Invocation]
    """The simple commands, inner ones first."""
    reads: list[str]
    """The variables that it expands without a default, and does not set."""
    sets: list[str]
    """The variables that it sets or unsets."""
    quoting: list[Quoting]
    """How the text around each slot is quoted."""


class _Findings(Findings):
    def __init__(self) -> None:
        super().__init__(unquote_heredocs=False)
        self.reads: dict[str, None] = {}


class _Reader(Reader):
    found: _Findings

    def one_command(self) -> None:
        """Read to the end of the line on which the command is complete."""
        waits = False
        while char := self._skip():
            if char == "\n":
                self.at += 1
                heredocs, self._heredocs = self._heredocs, []
                for heredoc in heredocs:
                    self._heredoc(heredoc)
                if not waits:
                    return
            elif char in ";&|)" and self.peek(2) != "&>":
                if not (waits := any(map(self.take, ("&&", "||", "|&", "|")))):
                    self.at += 1
            else:
                self._command()
                waits = False

    def _heredoc_end(self, delimiter: str, strips_tabs: bool, quoted: bool) -> tuple[int, int]:
        end, after = super()._heredoc_end(delimiter, strips_tabs, quoted)
        self.found.unsure |= end == len(self.text)
        return end, after

    def _dollar(self, word: Word, quoting: Quoting) -> str:
        if expansion := _EXPANSION.match(self.text, self.at):
            self.found.reads[expansion[1] or expansion[2]] = None
        return super()._dollar(word, quoting)


def command_end(text: str, start: int = 0) -> int | None:
    """Where the command at `start` ends, with its continuation lines and here-documents.

    None if a quote, bracket, block or here-document of it is never closed.
    """
    reader = _Reader(text, _Findings())
    reader.at, reader._counted = start, (start, 0)
    try:
        reader.one_command()
    except RecursionError:
        return None
    return None if reader.found.unsure else reader.at


def outline(parts: Parts) -> Outline:
    """The outline of a script. Raises RecursionError if it nests a hundred or so levels deep."""
    slots = [at for at, part in enumerate(parts) if isinstance(part, Slot)]
    text = "".join(part if isinstance(part, str) else mark(at) for at, part in enumerate(parts))
    found = _Findings()
    _Reader(text, found).substitution("")
    sets = [name for name, _ in found.stores] + re.findall(r"\(\(\s*(\w+)\s*=(?!=)", text)
    sets += [name for command in found.commands for name in _assigned(command)]
    known = dict.fromkeys(sets)
    return Outline(
        [
            Invocation(
                [word.source if "\0" in word.text else word.text for word in command.words],
                bool(command.stdin or command.feeders or command.piped),
            )
            for command in found.commands
        ],
        [name for name in found.reads if name not in known],
        list(known),
        [found.sites[at].quoting if at in found.sites else "bare" for at in slots],
    )


def _assigned(command: Command) -> list[str]:
    program, *rest = [word.text for word in command.words] or [""]
    if not program:
        rest = [word.text for word in command.assignments]
    elif program == "printf" and rest[:1] == ["-v"]:
        rest = rest[1:2]
    elif program == "export":
        rest = [word for word in rest if "=" in word]
    elif program not in DECLARATIONS | _NAMING:
        return []
    names = [(word, found[1]) for word in rest if (found := _NAME.match(word))]
    # `export NAME=$NAME` gives it no value that it lacked.
    return [name for word, name in names if word != f"{name}={mark(name)}"]
