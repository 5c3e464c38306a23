"""Reads bash's words: quotes, expansions and the slots among them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Any, Self

from taskp.shell.parser.escapes import escape_backticks, unescape_ansi
from taskp.shell.parser.nodes import (
    EVERYTHING,
    NUMBER,
    SLOT,
    UNKNOWN,
    Command,
    Findings,
    Need,
    Quoting,
    Site,
    Word,
    keys_of,
    mark,
    parameter,
    slots_in,
)

_TOKEN = re.compile(r"\w+|.", re.S | re.A)
_SPECIAL = re.compile(r"""[\0\\$`"' \t\n;&|<>()\[\]{}/]""")
_PARAMETER = re.compile(r"[!#]?((?:\w|\0\w*\x01)+|[-@*#?$!])?", re.A)
_BREAKS = " \t\n;&|<>()"
_CLOSERS = {"(": ")", "[": "]"}
_UNSURE = Need("plain", "text whose quotes or brackets are never closed")


class WordReader(ABC):
    """A position in a text, and the edits that let its slots be filled with variables."""

    def __init__(
        self, text: str, found: Findings, line: int = 0, backticks: int = 0, fragile: bool = False
    ) -> None:
        self.text = text
        self.at = 0
        self.found = found
        self.edits: list[tuple[int, int, str]] = []
        self.backticks = backticks
        self.fragile = fragile
        self._counted = (0, line)
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def substitution(self, closer: str) -> list[Command]:
        """Read commands up to and including `closer`, or to the end of the text."""

    def edited(self) -> str:
        """The text with the edits made. It still contains its marks."""
        pieces: list[str] = []
        at = 0
        for start, end, text in sorted(self.edits):
            pieces += self.text[at:start], text
            at = end
        return "".join(pieces) + self.text[at:]

    def line(self) -> int:
        """How many lines lie above the position."""
        at, line = self._counted
        line += self.text.count("\n", at, self.at) - self.text.count("\n", self.at, at)
        self._counted = (self.at, line)
        return line

    def peek(self, length: int = 1) -> str:
        """The text at the position."""
        return self.text[self.at : self.at + length]

    def take(self, text: str) -> bool:
        """Step over `text` if it is next."""
        if found := self.text.startswith(text, self.at):
            self.at += len(text)
        return found

    def find(self, text: str) -> int:
        """Where `text` comes next, or the end."""
        at = self.text.find(text, self.at)
        return len(self.text) if at < 0 else at

    def close(self, closer: str, start: int) -> None:
        """Step over `closer`. Without it, nothing since `start` is sure."""
        if not self.take(closer):
            self.found.unsure = True
            self.found.evaluated.append((Word(self.text[start : self.at]), _UNSURE))

    def place(self, text: str, quoting: Quoting, *, fragile: bool = False) -> str:
        """Note how the slots in `text` are quoted."""
        for number in slots_in(text):
            self.found.sites[number] = Site(quoting, self.backticks, fragile or self.fragile)
        return text

    def enclosed(self, text: str, backticks: int = 0) -> Self:
        """A reader for text that bash cuts out before it looks at quotes."""
        return type(self)(text, self.found, self.line(), self.backticks + backticks, True)

    def word(self, *, regex: bool = False) -> Word:
        """Read one word, which is empty at an operator."""
        word, start = Word(), self.at
        pieces: list[str] = []
        while char := self.peek():
            if self.peek(2) in ("<(", ">("):
                self.at += 2
                word.commands += self.substitution(")")
                pieces.append(UNKNOWN)
            elif char == "(" and (regex or (pieces and self.text[self.at - 1] in "?*+@!")):
                self.at += 1
                pieces.append(f"({self.until(')', word, 'bare')})")
            elif char in _BREAKS and not (regex and char == "|"):
                break
            else:
                pieces.append(self._piece(word, "bare"))
        word.text, word.source = "".join(pieces), self.text[start : self.at]
        if "\0" in word.source and ".." in word.source:
            self._ranges(word.source)
        return word

    def until(self, closer: str, word: Word, quoting: Quoting) -> str:
        """Read up to and including `closer`, minding nested brackets of its kind."""
        start, depth = self.at, 0
        pieces: list[str] = []
        while (char := self.peek()) and (depth or char != closer):
            depth += (_CLOSERS.get(char) == closer) - (char == closer)
            pieces.append(self._piece(word, quoting))
        self.close(closer, start)
        return "".join(pieces)

    def subscript(self, array: str) -> str:
        """Read what follows the `[` of an array's element."""
        word = Word()
        word.text = self.until("]", word, "arithmetic")
        self.found.subscripts.append((array, word))
        return f"[{UNKNOWN}]"

    def arithmetic(self) -> bool:
        """Read `((...))`, unless it turns out to be one subshell in another."""
        start, found = self.at, self.found
        if start in self._not_arithmetic or not self.take("(("):
            return False
        logs: list[list[Any]] = [self.edits, found.commands, found.evaluated]
        logs += found.subscripts, found.stores
        lengths = [len(log) for log in logs]
        self._number(")", "arithmetic")
        if self.take(")") or not self.peek():
            return True
        for log, length in zip(logs, lengths, strict=True):
            del log[length:]
        self._not_arithmetic.add(start)
        self.at = start
        return False

    def _number(self, closer: str, where: str) -> None:
        word = Word()
        word.text = self.until(closer, word, "arithmetic")
        self.found.evaluated.append((word, Need("integer", where)))

    def _ranges(self, source: str) -> None:
        # Braces expand before variables do, so the ends of {1..n} must be written out.
        for ends in re.findall(
            r"\{((?:-?\d+|\0\d+\x01)(?:\.\.(?:-?\d+|\0\d+\x01)){1,2})\}", source
        ):
            if all(self.found.sites[number].quoting == "bare" for number in slots_in(ends)):
                self._inline(ends, Need("digits", "a range in braces"))

    def _inline(self, text: str, need: Need) -> None:
        self.found.evaluated.append((Word(self.place(text, "inline")), need))

    def _piece(self, word: Word, quoting: Quoting) -> str:
        """Read one character, quotation, expansion or run of ordinary text."""
        start, char = self.at, self.peek()
        quotes_count = quoting in ("bare", "arithmetic")
        if char == "\0":
            return self._mark(quoting)
        self.at += 1
        word.splits |= quoting == "bare" and char in "$`" and self.peek() not in "'\""
        if char == "\\":
            return self._escape(quoting)
        if char == "$":
            return self._dollar(word, quoting)
        if char == "`":
            return self._backticks(word, quoting)
        if char == '"' and quotes_count:
            return self.until('"', word, "double")
        if char == "'" and quotes_count:
            self.at = self.find("'")
            text = self.place(self.text[start + 1 : self.at], "single")
            if "$" in text:
                self.found.single_quoted.append((self.line() - text.count("\n"), text))
            self.close("'", start)
            return text
        special = _SPECIAL.search(self.text, start)
        self.at = max(self.at, special.start() if special else len(self.text))
        return self.text[start : self.at]

    def _mark(self, quoting: Quoting, *, fragile: bool = False) -> str:
        start, self.at = self.at, self.find("\1") + 1
        return self.place(self.text[start : self.at], quoting, fragile=fragile)

    def _escape(self, quoting: Quoting) -> str:
        char = self.peek()
        if char == "\0":
            # The backslash must not reach the variable. It does what it would before a letter.
            kept = "" if quoting == "bare" else "\\"
            self.edits.append((self.at - 1, self.at, kept * 2))
            return kept + self._mark(quoting, fragile=True)
        self.at += len(char)
        if char == "\n":
            return ""
        escapes = '$`\\"' if quoting == "double" else "$`\\"
        return char if char and (quoting == "bare" or char in escapes) else "\\" + char

    def _dollar(self, word: Word, quoting: Quoting) -> str:
        char = self.peek()
        if char == "\0":
            self.edits.append((self.at - 1, self.at, "\\$"))
            return "$" + self._mark(quoting, fragile=True)
        if quoting == "bare" and char in ("'", '"'):
            return self._ansi() if char == "'" else ""
        if self.arithmetic():
            return NUMBER
        if self.take("("):
            word.commands += self.substitution(")")
        elif self.take("["):
            self._number("]", "arithmetic")
            return NUMBER
        elif self.take("{"):
            return self._parameter(word, quoting)
        elif char.isascii() and (char.isalpha() or char == "_"):
            name = _matched(_TOKEN, self.text, self.at)
            self.at += len(name)
            return mark(name)
        elif char and char in "0123456789-@*#?$!":
            self.at += 1
            return self._variable(char)
        else:
            return "$"
        return UNKNOWN

    def _variable(self, name: str) -> str:
        """The mark for the expansion of `name`."""
        if name.isdigit() or name in ("@", "*"):
            return mark(parameter(self.found.scope, name if name.isdigit() else "all"))
        if name.isidentifier():
            return mark(name)
        return NUMBER if name in ("?", "$", "!") or name[:1] == "#" else UNKNOWN

    def _ansi(self) -> str:
        start = self.at + 1
        body = _matched(re.compile(r"(?:[^'\\]+|\\.)*+", re.S), self.text, start)
        self.at = start + len(body)
        for escape in re.finditer(r"\\.", body, re.S):
            if escape[0] == "\\\0":
                self.edits.append((start + escape.start(), start + escape.start() + 1, "\\\\"))
        self.close("'", start)
        return unescape_ansi(self.place(body, "ansi"))

    def _backticks(self, word: Word, quoting: Quoting) -> str:
        start = self.at
        body = _matched(re.compile(r"(?:[^`\\]+|\\.)*+", re.S), self.text, start)
        escaped = r'\\([$`\\"])' if quoting == "double" else r"\\([$`\\])"
        inner = self.enclosed(re.sub(escaped, r"\1", body), backticks=1)
        word.commands += inner.substitution("")
        self.at += len(body)
        if inner.edits:
            self.edits.append((start, self.at, escape_backticks(inner.edited())))
        self.close("`", start)
        return UNKNOWN

    def _parameter(self, word: Word, quoting: Quoting) -> str:
        if self.peek() in (" ", "\t", "\n", "|"):
            word.commands += self.substitution("}")
            return UNKNOWN
        name = _matched(_PARAMETER, self.text, self.at)
        self.at += len(name)
        if SLOT.search(name):
            self._inline(name, Need("name", "the name of a variable"))
        is_indirect = name[:1] == "!" and name != "!"
        variable = self._variable(name[1:] if is_indirect else name)
        if name == "!#":
            variable = self._variable("@")
        elif is_indirect and self.peek(3).startswith(("[@]", "[*]", "@}", "*}")):
            variable = mark(keys_of(name[1:])) if name[1:].isidentifier() else UNKNOWN
        elif is_indirect:
            self.found.evaluated.append((Word(variable), Need("name", "the name of a variable")))
            variable = mark(EVERYTHING)
        if self.take("["):
            self.subscript(name.lstrip("!#"))
        operator = self.peek(2)
        if operator == "@P":
            self.found.evaluated.append((Word(variable), Need("plain", "a prompt expansion")))
        elif operator == "@Q":
            quoter = Command(self.line())
            quoter.words = [Word("printf"), Word("%q"), Word(variable)]
            word.commands.append(quoter)
            variable = UNKNOWN
        elif operator[:1] != "}" and operator.lstrip(":")[:1] not in ("-", "=", "?"):
            # What comes out is a part of the variable at most, and with `+` none of it.
            word.edited += [] if "+" in operator else [variable]
            variable = UNKNOWN
        if operator[:1] == ":" and operator[1:] not in "-=?+":
            self._number("}", "the offset of a substring")
            return variable
        rest, start = Word(), self.at
        if operator[:1] in ":-=?+" and quoting in ("double", "heredoc"):
            rest.text = self._quoted_default(rest, quoting)
        else:
            # In a pattern quotes count even within quotes, and only they keep a value literal.
            if self.take("//") or self.take("/"):
                while self.peek() not in "/}":
                    self._piece(Word(), "bare")
            rest.text = self.until("}", rest, "bare")
        rest.text = re.sub(r"\A:?[-=+?]", "", rest.text)
        replaces = operator[:1] == "/" and quoting in ("double", "heredoc")
        replacing = set(slots_in(rest.text) if replaces else ())
        for number in slots_in(self.text[start : self.at]):
            site = self.found.sites[number]._replace(in_braces=True)
            if number in replacing and site.quoting == "bare":
                site = site._replace(quoting="replacement")
            self.found.sites[number] = site
        if operator[:1] not in "#%@}" and operator.lstrip(":")[:1] != "?":
            word.defaults.append(rest)
        if operator.lstrip(":")[:1] == "=":
            self.found.stores.append((name, rest))
        return variable

    def _quoted_default(self, word: Word, quoting: Quoting) -> str:
        """Read the rest of "${name:-...}", where single quotes hide a brace but quote nothing."""
        start, hidden = self.at, False
        pieces: list[str] = []
        while (char := self.peek()) and (hidden or char != "}"):
            hidden ^= char == "'"
            nested = not hidden and self.take('"')
            pieces.append(self.until('"', word, "double") if nested else self._piece(word, quoting))
        self.close("}", start)
        return "".join(pieces)

    def heredoc_body(self, word: Word) -> None:
        """Read the whole text as the body of a here-document that expands."""
        pieces = []
        while self.peek():
            pieces.append(self._piece(word, "heredoc"))
        word.text = "".join(pieces)


def _matched(pattern: re.Pattern[str], text: str, at: int) -> str:
    match = pattern.match(text, at)
    return match[0] if match else ""
