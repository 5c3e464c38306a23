"""The commands that a script makes for itself: other names for programs, and executable files."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from taskp.shell.parser.nodes import Command, Word
from taskp.shell.parser.parser import read
from taskp.shell.safety.graph import FILE
from taskp.shell.safety.programs import arguments, program, unwrap
from taskp.shell.safety.taint import Taint

_COPIERS = ("cp", "install", "ln", "mv")
_EXECUTABLE_MODE = r".*[+=][rw]*x.*|[0-7]?[1357][0-7]{2}"


class Aliases:
    """What `alias`, `hash -p`, `ln`, `cp` and `chmod` make a command's name stand for."""

    def __init__(self, taint: Taint) -> None:
        self.meanings: dict[str, list[Sequence[Word]]] = {}
        """The words that each name may stand for."""
        self._taint = taint
        self._executable: set[str] = set()

    def add(self, command: Command) -> None:
        """Take in a command."""
        for word in command.assignments:
            if entry := re.match(r"BASH_(?:ALIASES|CMDS)\[\W?([\w.-]+)", word.source):
                self._alias(entry[1], word.text.partition("=")[2])
        if not (words := unwrap(command.words)[1]):
            return
        name = program(words[0])
        given = arguments(words[1:], {"hash": "p", "install": "gmo"}.get(name, ""))
        if name == "alias":
            for word in given.operands:
                self._alias(*word.text.partition("=")[::2])
        elif name == "hash":
            self._rename(given.values("p"), given.operands)
        elif name == "cat":
            self._rename(given.operands, command.outputs)
        elif name in _COPIERS:
            self._rename(given.operands[-2:-1], given.operands[-1:])
        mode, *files = given.values("m") + list(given.operands) or [Word()]
        text = "755" if name == "install" and not given.has("m") else mode.text
        if name in ("chmod", "install") and re.fullmatch(_EXECUTABLE_MODE, text):
            self._executable.update(file for word in files for file in self._taint.files(word))

    def scripts(self, written: Iterable[str]) -> set[str]:
        """The names of the files that PATH may find: the executable ones, and those in a `bin`."""
        patterns = [FILE + "bin/*", FILE + "sbin/*", *(p for p in self._executable if "*" in p)]
        files = [file for file in written if any(fnmatchcase(file, each) for each in patterns)]
        names = (file.removeprefix(FILE).rpartition("/")[2] for file in (*files, *self._executable))
        return {name for name in names if re.fullmatch(r"[\w.-]+", name)}

    def definitions(self) -> Iterator[tuple[str, str]]:
        """Each name, and a command that gives it the same meaning in a later script."""
        for name, meanings in self.meanings.items():
            for words in meanings:
                text = " ".join(word.source for word in words)
                yield name, f"alias {shlex.quote(f'{name}={text}')}"

    def _alias(self, name: str, text: str) -> None:
        if commands := read(text)[0].commands:
            self.meanings.setdefault(name, []).append(commands[-1].words)

    def _rename(self, sources: Sequence[Word], targets: Sequence[Word]) -> None:
        for old in map(program, sources):
            for new in map(program, targets):
                if old != new and re.fullmatch(r"[\w.-]+/[\w.-]+", f"{old}/{new}"):
                    self.meanings.setdefault(new, []).append([Word(old)])
