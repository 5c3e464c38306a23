"""Reads bash's commands: lists, pipelines, compound commands and here-documents.

The reader accepts any text. Bash alone judges whether a script is valid.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from taskp.shell.parser.escapes import escape_heredoc
from taskp.shell.parser.lexer import WordReader
from taskp.shell.parser.nodes import (
    UNKNOWN,
    Command,
    Findings,
    Function,
    Need,
    Word,
    mark,
    parameter,
)

DECLARATIONS = frozenset({"declare", "export", "local", "readonly", "typeset"})

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*+")
_KEYWORD = re.compile(r"(?:[a-z]+|[{}!]|\[\[|\]\])(?![^ \t\n;&|<>()])")
_REDIRECTION = re.compile(r"(?:\d+|\{\w+\})?(<<<|<<-?|[<>]&|&>>?|>[>|]|<>|[<>](?!\())")
_PARENTHESES = re.compile(r"[ \t]*\([ \t]*\)")
_TARGET = re.compile(r"([A-Za-z_]\w*)(?:\[|\+?=)", re.A)
_ENDS = {"{": "}", "if": "fi", "while": "done", "until": "done"}
_LINKS = frozenset({"!", "coproc", "do", "elif", "else", "then", "time"})
_COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})


class _Heredoc(NamedTuple):
    body: Word
    start: int
    end: int
    strips_tabs: bool


class Reader(WordReader):
    """Reads a script into its `Findings`."""

    def __init__(
        self, text: str, found: Findings, line: int = 0, backticks: int = 0, fragile: bool = False
    ) -> None:
        super().__init__(text, found, line, backticks, fragile)
        self._heredocs: list[_Heredoc] = []
        self._in_parentheses = False

    def substitution(self, closer: str) -> list[Command]:
        """Read commands up to and including `closer`, or to the end of the text."""
        waiting, self._heredocs = self._heredocs, []
        outer, self._in_parentheses = self._in_parentheses, closer == ")"
        commands = self._block(closer)
        waiting += self._heredocs
        self._heredocs, self._in_parentheses = waiting, outer
        return commands

    def _block(self, closer: str) -> list[Command]:
        start = self.at
        commands = self._list(closer)
        self.close(closer, start)
        return commands

    def _list(self, closer: str) -> list[Command]:
        commands: list[Command] = []
        feeders: list[Command] = []
        while self._skip(lines=True):
            if closer and (self._keyword() or self.peek()) == closer:
                break
            if closer == "esac" and self.peek(2) in (";;", ";&"):
                break
            if self.peek() in ";&|)" and self.peek(2) != "&>":
                self.at += 1
                continue
            first = len(self.found.commands)
            stage = self._command()
            for command in self.found.commands[first:] if feeders else ():
                if not command.feeders:
                    command.feeders = feeders
                    command.shares_input |= stage != [command]
            commands += stage
            self._skip()
            feeders = stage if not self.take("||") and self.take("|") else []
            for command in feeders:
                command.piped = True
        return commands

    def _skip(self, *, lines: bool = False) -> str:
        """Step over blanks and a comment, and perhaps line ends. Gives the next character."""
        while blanks := _BLANKS.match(self.text, self.at):
            self.at = blanks.end()
            if self.peek() == "#":
                start, self.at = self.at, self.find("\n")
                self.place(self.text[start : self.at], "comment")
            if not (lines and self.take("\n")):
                break
            heredocs, self._heredocs = self._heredocs, []
            for heredoc in heredocs:
                self._heredoc(heredoc)
        return self.peek()

    def _keyword(self) -> str:
        match = _KEYWORD.match(self.text, self.at)
        return match[0] if match else ""

    def _command(self) -> list[Command]:
        while (keyword := self._keyword()) in _LINKS:
            self.take(keyword)
            self._skip(lines=True)
            if keyword == "time" and self.take("-p "):
                self._skip()
        commands: list[Command] = []
        start, first = self.at, len(self.found.commands)
        if keyword in _ENDS:
            self.take(keyword)
            commands = self._block(_ENDS[keyword])
        elif keyword in ("for", "select"):
            self.take(keyword)
            commands = self._loop()
        elif keyword == "case":
            commands = self._case()
        elif keyword == "[[":
            self._condition()
        elif keyword == "function":
            self.take(keyword)
            self._skip()
            return self._function(self.word().text, start)
        elif self.peek() != "(":
            return self._simple()
        elif not self.arithmetic():
            self.take("(")
            commands = self._block(")")
        whole = Command(self.line())
        while self._skip() and self._redirection(whole):
            pass
        for command in self.found.commands[first:] if whole.stdin else ():
            if not command.stdin:
                command.stdin, command.shares_input = whole.stdin, True
        for command in commands:
            command.outputs += () if command.piped else whole.outputs
        for reader in (reader for word in whole.outputs for reader in word.commands):
            reader.feeders = commands if reader.feeders == [whole] else reader.feeders
        return commands

    def _function(self, name: str, start: int) -> list[Command]:
        """Read what follows a function's name. Defining it runs nothing."""
        if parentheses := _PARENTHESES.match(self.text, self.at):
            self.at = parentheses.end()
        outer, self.found.scope = self.found.scope, name
        body = self._command() if self._skip(lines=True) else []
        self.found.scope = outer
        self.found.functions.setdefault(name, []).append(Function(self.text[start : self.at], body))
        return []

    def _simple(self) -> list[Command]:
        command, start = Command(self.line(), self.found.scope), self.at
        words = command.words
        while char := self._skip():
            if not self._redirection(command):
                if char == "(" and len(words) == 1:
                    return self._function(words[0].text, start)
                declares = any(word.text in DECLARATIONS for word in words[:2])
                word = self._assignment() if declares or not words else None
                if word:
                    (words if words else command.assignments).append(word)
                elif (word := self.word()).source:
                    words.append(word)
                else:
                    break
            command.end = self.at
        self.found.commands.append(command)
        return [command]

    def _assignment(self) -> Word | None:
        start = self.at
        if not (target := _TARGET.match(self.text, start)):
            return None
        name = target[1]
        self.take(name)
        element = self.subscript(name) if self.take("[") else ""
        word = self.word()
        word.text, word.source = name + element + word.text, self.text[start : self.at]
        if word.source.endswith("=") and self.take("("):
            word.items = []
            while self._skip(lines=True):
                if self.take("["):
                    self.subscript(name)
                if not (item := self.word()).source:
                    break
                word.items.append(item)
            self.close(")", start)
        return word

    def _loop(self) -> list[Command]:
        self._skip()
        if not self.arithmetic():
            name = self.word().text
            if self._skip(lines=True) and self._keyword() == "in":
                self.take("in")
                while self._skip() and (word := self.word()).source:
                    self.found.stores.append((name, word))
            else:
                self.found.stores.append((name, Word(mark(parameter(self.found.scope, "all")))))
        self._skip()
        self.take(";")
        self._skip(lines=True)
        return self._command() if self._keyword() == "{" else self._block("done")

    def _case(self) -> list[Command]:
        start = self.at
        commands: list[Command] = []
        for _ in ("case", "subject", "in"):
            self.word()
            self._skip(lines=True)
        while self._skip(lines=True) and self._keyword() != "esac":
            self.take("(")
            while self._skip() and (self.word().source or self.take("|")):
                pass
            self.close(")", self.at)
            commands += self._list("esac")
            _ = self.take(";;&") or self.take(";;") or self.take(";&")
        self.close("esac", start)
        return commands

    def _condition(self) -> None:
        start, before, operator = self.at, Word(), Word()
        while self._skip(lines=True) and self._keyword() != "]]":
            word = self.word(regex=operator.source == "=~")
            if not word.source:
                self.at += 1
            elif operator.source in _COMPARISONS:
                need = Need("integer", f"[[ {operator.source} ]]")
                self.found.evaluated += (before, need), (word, need)
            elif operator.source in ("-v", "-R"):
                self.found.evaluated.append((word, Need("name", "the name of a variable")))
            elif operator.source == "=~":
                self.found.stores.append(("BASH_REMATCH", before))
            before, operator = operator, word
        self.close("]]", start)

    def _redirection(self, command: Command) -> bool:
        if not (match := _REDIRECTION.match(self.text, self.at)):
            return False
        self.at, operator = match.end(), match[1]
        self._skip()
        start, word = self.at, self.word()
        command.redirected = True
        if operator in ("<<", "<<-"):
            self.found.evaluated.append((word, Need("nothing", "a here-document's delimiter")))
            word = Word()
            self._heredocs.append(_Heredoc(word, start, self.at, operator == "<<-"))
        elif operator == ">&":
            self.found.evaluated.append((word, Need("plain", "the target of >&")))
        elif operator == "<":
            # The same as the output of `cat FILE`.
            reader = Command(self.line())
            reader.words, word = [Word("cat"), word], Word(UNKNOWN)
            word.commands.append(reader)
        elif ">" in operator:
            command.outputs.append(word)
            for reader in word.commands if word.source.startswith(">(") else ():
                reader.feeders = reader.feeders or [command]
        if operator[0] == "<":
            command.stdin.append(word)
        return True

    def _heredoc(self, heredoc: _Heredoc) -> None:
        written = self.text[heredoc.start : heredoc.end]
        delimiter = re.sub(r"""\$?'([^']*)'|\$?"([^"]*)"|\\(.)""", r"\1\2\3", written)
        self.found.delimiters.add(delimiter)
        quoted, start = delimiter != written, self.at
        end, after = self._heredoc_end(delimiter, heredoc.strips_tabs, quoted)
        body = self.text[start:end]
        if not quoted:
            inner = self.enclosed(body)
            inner.heredoc_body(heredoc.body)
            self.edits.append((start, end, inner.edited()))
        elif "\0" in body and self.found.unquote_heredocs:
            # Variables need a here-document that expands, so the author's text is escaped instead.
            heredoc.body.text = self.place(body, "heredoc", fragile=True)
            while not delimiter.isidentifier() or delimiter in body:
                delimiter = f"END_{hash((delimiter, start)) % 10**12}"
            ending = delimiter if end < len(self.text) else ""
            self.edits.append((heredoc.start, heredoc.end, delimiter))
            self.edits.append((start, after, escape_heredoc(body) + ending))
        else:
            heredoc.body.text = self.place(body, "verbatim", fragile=True)
        if heredoc.strips_tabs:
            heredoc.body.text = re.sub(r"(?m)^\t+", "", heredoc.body.text)
        self.at = after
        self.take("\n")

    def _heredoc_end(self, delimiter: str, strips_tabs: bool, quoted: bool) -> tuple[int, int]:
        """Where the body ends, and where the delimiter after it does."""
        lines = re.compile(r"[^\n]*" if quoted else r"(?:[^\n\\]+|\\.?)*+", re.S)
        at = self.at
        while at < len(self.text) and (match := lines.match(self.text, at)):
            line = match[0].lstrip("\t") if strips_tabs else match[0]
            if line == delimiter or (self._in_parentheses and line.startswith(delimiter + ")")):
                return at, match.end() - len(line) + len(delimiter)
            at = match.end() + 1
        return len(self.text), len(self.text)


def read(text: str, *, unquote_heredocs: bool = True, scope: str = "") -> tuple[Findings, str]:
    """What `text` contains, and `text` made ready for its marks to be replaced.

    Raises RecursionError for nesting that is a hundred or so levels deep.
    """
    reader = Reader(text, Findings(unquote_heredocs=unquote_heredocs, scope=scope))
    reader.substitution("")
    return reader.found, reader.edited()
