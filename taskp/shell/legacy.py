"""Makes an old bash fail where bash 5.2 does, so that a failed step is never taken for done."""

from __future__ import annotations

import re

from taskp.shell.binding import PREFIX
from taskp.shell.parser.nodes import Command, Findings
from taskp.shell.parser.parser import Reader

_LINKS = r"(?:(?:!|coproc|do|elif|else|then|time(?: -p)?)(?:\s|\\\n)+)*+"
_COMPOUND = r"(?:\{|if|for|while|until|case|select)\s"
_FAIL = f"false {PREFIX}"
_STATUS, _PENDING = f"{PREFIX}status", f"{PREFIX}pending"
_RESTORE_STATUS = f"((!{_STATUS})) || (builtin exit ${_STATUS}) && :"


def with_modern_errexit(text: str, *, tests: bool) -> str:
    """`text`, in which `set -e` sees a compound command whose redirection fails.

    With `tests` it also sees a false `[[ ]]` or `(( ))`, as it does since bash 4.1. No line moves.
    """
    reader = _Rewriter(text, Findings())
    reader.tests, reader.insertions = tests, []
    reader.substitution("")
    pieces: list[str] = []
    done = 0
    for at, inserted in sorted(reader.insertions, key=lambda insertion: insertion[0]):
        pieces += text[done:at], inserted
        done = at
    return "".join(pieces) + text[done:]


class _Rewriter(Reader):
    tests = False
    insertions: list[tuple[int, str]] | None = None
    """None inside backticks and here-documents, where `set -e` is off."""
    _redirected: tuple[Command, int, int] | None = None

    def _command(self) -> list[Command]:
        if self.insertions is None:
            return super()._command()
        links = re.compile(_LINKS).match(self.text, self.at)
        start = links.end() if links else self.at
        if self.tests and self.text.startswith(("[[ ", "[[\n", "[[\t", "(("), start):
            before, self.at = self.at, start
            if self.peek() == "[":
                self._condition()
            elif not self.arithmetic():
                self.at = before
                return super()._command()
            end, whole = self.at, Command(0)
            while self._skip() and self._redirection(whole):
                end = self.at
            self.insertions += (start, "{ "), (end, f" || {_FAIL}; }} ")
            return []
        commands = super()._command()
        if self._redirected and re.compile(_COMPOUND).match(self.text, start):
            _, first, last = self._redirected
            if last > start and re.fullmatch(r"(?:[ \t]|\\\n)*(?:#.*)?", self.text[last : self.at]):
                enter = f"{{ {_STATUS}=$? {_PENDING}=1; {{ {_PENDING}=; {_RESTORE_STATUS}; "
                leave = f"; {_STATUS}=$?; ${{{_PENDING}:+{_FAIL}}}; {_RESTORE_STATUS}; }} "
                self.insertions += (start, enter), (first, " ; } "), (last, leave)
        return commands

    def _redirection(self, command: Command) -> bool:
        earlier, start = self._redirected, self.at
        if found := super()._redirection(command):
            first = earlier[1] if earlier and earlier[0] is command else start
            self._redirected = command, first, self.at
        return found
