"""Finds the places where bash, a second shell or another interpreter runs text as code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from taskp.shell.parser.nodes import (
    MARK,
    Command,
    Need,
    Word,
    mark,
    parameter,
    slots_in,
)
from taskp.shell.parser.parser import DECLARATIONS
from taskp.shell.safety import interpreters
from taskp.shell.safety.graph import Edge, Form
from taskp.shell.safety.programs import (
    SHELLS,
    WRAPPERS,
    Arguments,
    arguments,
    joined,
    name_set,
    option_values,
    program,
    unwrap,
)
from taskp.shell.safety.scripts import DEEPEST, ScriptReader
from taskp.shell.safety.taint import FILE_NAMES
from taskp.shell.safety.variables import NAMERS, PROMPTS

_PLAIN_ONLY = frozenset({"alias", "parallel"})
_RUN_INPUT = frozenset({"at", "batch", "crontab", "ed", "ex"})
# Programs to which a word such as "bash" is only data.
_NO_LAUNCHERS = name_set("[ awk cat echo git grep jq ls printf rg sed tee test which")
_MOST_MEANINGS = 8
_EVALUATORS = name_set(". [ eval getopts let printf source ssh test trap wait watch").union(
    SHELLS, WRAPPERS, DECLARATIONS, NAMERS, interpreters.SHELL_OPTIONS, _PLAIN_ONLY
)


def is_evaluator(name: str) -> bool:
    """Whether the program `name` may run its arguments or its input as code."""
    return name in _EVALUATORS or interpreters.is_interpreter(name) or interpreters.is_filter(name)


class Evaluation(ScriptReader):
    """Knows what builtins and programs do with their arguments and their input."""

    def _command(self, command: Command, whole: Sequence[Word]) -> None:
        wrappers, words = unwrap(whole)
        for name, given in wrappers:
            self._wrapper(command, name, given, words)
        if not words:
            return
        name, first = program(words[0]), words[0]
        if name in self._taint.functions:
            self._call(command, name, words[1:])
        elif "/" in first.text and not is_evaluator(name):
            self._script_file(command, "a script", words)
        elif "/" not in first.text:
            self._through_path.append((command, words))
        if "\0" in name:
            self._unknown_program(command, words)
        elif name in self._aliases.meanings:
            self._stands_for(command, self._aliases.meanings[name][:_MOST_MEANINGS], words[1:])
        self._program(command, name, words[1:])

    def _wrapper(
        self, command: Command, name: str, given: Arguments, words: Sequence[Word]
    ) -> None:
        require = self.variables.require
        if name == "flock":
            for word in given.values("c"):
                self._code(word, "flock -c")
        elif name == "exec" and not words and command.stdin:
            self.graph.link(self._taint.input(command), Edge(parameter(command.scope, "input")))
        elif name in ("sudo", "doas") and given.has("is"):
            require(given.operands, Need("plain", f"the shell of {name}"))
            if not words:
                self._input_is_code(command, name)
        elif name == "xargs" and given.operands:
            # Its input replaces the placeholder, or else becomes further arguments.
            item = mark(self._taint.node(Word(mark(self._taint.input(command))), Form.PART))
            holders = [word.text or "{}" for word in given.values("IiJ")]
            filled = [Word(w.text.replace(holders[0], item)) for w in words] if holders else []
            (added := Word(item)).splits = True
            self._command(Command(command.line), filled or [*words, added])
        if name in ("env", "sudo"):
            require(given.values("S") if name == "env" else (), Need("plain", "env -S"))
            for word in given.operands[: len(given.operands) - len(words)]:
                variable, _, text = word.text.partition("=")
                if variable in PROMPTS or variable.isidentifier():
                    self.variables.store(variable, word.with_text(text))

    def _call(self, command: Command, name: str, words: Sequence[Word]) -> None:
        self.variables.call(name, words)
        self.graph.link(self._taint.input(command), Edge(parameter(name, "input")))
        # A function such as `retry` runs its arguments as a command.
        starts = (unwrap(each.words)[1][:1] for each in self._bodies[name])
        if words and any(word.text.startswith("\0__") for start in starts for word in start):
            at = next((n for n, word in enumerate(words) if is_evaluator(program(word))), None)
            self._command(command, words[at:] if at is not None or words[0].splits else ())

    def _unknown_program(self, command: Command, words: Sequence[Word]) -> None:
        """A command that a slot or an expansion names."""
        first = words[0]
        if namers := tuple(slots_in(first.text.rpartition("/")[2])):
            given = joined([*words[1:], Word(mark(self._taint.input(command)))])
            need = Need("plain", "the arguments of a command named by a value", namers=namers)
            self.variables.require([given], need)
        if "/" not in first.text:
            named = first if first.splits else Word("".join(map(mark, namers)))
            self.variables.require([named], Need("plain", "the name of a command"))
        if variable := MARK.fullmatch(first.text):
            self._stands_for(command, self._meanings(variable[1], first.splits), words[1:])

    def _stands_for(
        self, command: Command, meanings: Iterable[Sequence[Word]], rest: Sequence[Word]
    ) -> None:
        if self._depth < DEEPEST:
            self._depth += 2
            for meaning in meanings:
                self._command(command, [*meaning, *rest])
            self._depth -= 2

    def _meanings(self, name: str, splits: bool) -> Iterator[Sequence[Word]]:
        """The words that the variable `name` may stand for."""
        stores = self._taint.stores.get(name, [])
        if "a" in self.variables.attributes.get(name, ()):
            yield list(stores)
            return
        for word in stores[:_MOST_MEANINGS]:
            yield [word.with_text(text) for text in word.text.split()] if splits else [word]

    def _program(self, command: Command, name: str, words: Sequence[Word]) -> None:
        stdin = self._taint.input(command)
        if name in SHELLS:
            self._shell(command, name, words)
        elif name == "ssh":
            self._ssh(command, words)
        elif name in ("eval", "trap", "watch"):
            operands = arguments(words, "n").operands
            code = joined(operands[:1] if name == "trap" else operands)
            self._code(code, name, command.scope, stdin)
        elif name in (".", "source"):
            self._script_file(command, name, words)
        elif name == "let":
            self.variables.require(words, Need("integer", name))
        elif name in _PLAIN_ONLY:
            self.variables.require(words, Need("plain", name))
        elif name in _RUN_INPUT:
            self._input_is_code(command, name)
            self._script_file(command, name, words[-1:])
        elif name not in DECLARATIONS:
            self._other(command, name, words)

    def _other(self, command: Command, name: str, words: Sequence[Word]) -> None:
        self.variables.builtin(command, name, words)
        self._foreign(command, name, words)
        self._writes(command, name, words)
        code = list(interpreters.shell_code(name, words))
        for word, where in code:
            self._code(word, where, stdin=self._taint.input(command))
        if name in ("su", "runuser") and not code:
            self._input_is_code(command, name)
        if name in _NO_LAUNCHERS or code or interpreters.is_interpreter(name):
            return
        for word, where in interpreters.doubtful_code(name, words):
            self.variables.require([word], Need("inert", where))
        for at, word in enumerate(words[:-1] if name == "find" else (), 1):
            if word.text in ("-exec", "-execdir") and "/" in words[at].text:
                self._script_file(command, "a script", words[at:])
        # As in `docker exec box sh -c ...`, `find -exec sh -c ...` and `uv run python -c ...`.
        names = [program(word) for word in words]
        starts = [at for at, each in enumerate(names) if _is_launched(each, names[at - 1])]
        for at, end in zip(starts, [*starts[1:], len(words)], strict=False):
            if names[at] in SHELLS:
                self._shell(command, names[at], words[at + 1 : end], sure=False)
            elif names[at] == "ssh":
                self._ssh(command, words[at + 1 :])
            else:
                self._foreign(command, names[at], words[at + 1 : end])

    def _foreign(self, command: Command, name: str, words: Sequence[Word]) -> None:
        if not (code := interpreters.foreign_code(name, words)):
            return
        for word in [*code.words, *(command.stdin if code.reads_input else ())]:
            # A script's argument may be a whole program, as in `jq "$1"`.
            if not (re.fullmatch(r"\0___\w+\x01", word.text) or self._is_spread(command, word)):
                for each, need in interpreters.foreign_needs(self._taint.labelled(word), code.need):
                    self.variables.require([Word(each)], need)
        if interpreters.is_filter(name) and "system(" in joined(code.words).text:
            given = [*words, Word(mark(self._taint.input(command)))]
            self.variables.require(given, Need("plain", f"a command that {name} runs"))
        self.graph.require(node := self.graph.node(), code.need)
        for word in code.files:
            self._taint.read(word, node, Form.TEXT)
        if code.reads_input and not command.stdin:
            self.graph.link(self._taint.input(command), Edge(node, Form.TEXT))

    def _writes(self, command: Command, name: str, words: Sequence[Word]) -> None:
        """Programs that write to the files that they are given."""
        operands = [word for word in words if not word.text.startswith("-")]
        if name in ("cp", "ln", "mkdir", "mv", "tee", "touch"):
            self._taint.flow(joined(operands), FILE_NAMES, Form.POSSIBLE)
        if name == "tee":
            for file in (file for word in operands for file in self._taint.files(word)):
                self.graph.link(self._taint.input(command), Edge(file))
        elif name in ("cp", "install", "ln", "mv", "rsync", "scp") and len(operands) > 1:
            for file in self._taint.files(operands[-1]):
                self._taint.read(operands[-2], file)
        elif name == "sed" and any(word.text.startswith("-i") for word in words):
            for file in self._taint.files(words[-1]):
                self._taint.flow(joined(words[:-1]), file, Form.PART)

    def _shell(self, command: Command, name: str, words: Sequence[Word], sure: bool = True) -> None:
        given, scope = arguments(words, "oO", "-+"), self.graph.node()
        self._script_file(command, name, option_values(words[:3], ["--rcfile", "--init-file"]))
        if given.has("c?"):
            self.variables.require(given.values("?"), Need("plain", f"the options of {name}"))
            self.variables.call(scope, given.operands[1:], first=0)
            self._code(joined(given.operands[:1]), f"{name} -c", scope, self._taint.input(command))
        elif given.has("s") or not given.operands:
            self.variables.call(scope, given.operands)
            self._input_is_code(command, name, scope)
        else:
            self._script_file(command, name, given.operands)
            if sure:
                self.variables.no_option(given.operands[0], f"the script of {name}")
            for word in () if sure else option_values(given.operands, ["-c"]):
                self._code(word, f"{name} -c")

    def _ssh(self, command: Command, words: Sequence[Word]) -> None:
        valued = "BbcDEeFIiJLlmOoPpQRSWw"
        before = arguments(words, valued)
        after = arguments(before.operands[1:], valued)
        settings = [*before.values("oJ?"), *after.values("oJ?")]
        # Only the settings that contain a command or a host are read by a shell.
        local = [word for word in settings if not re.match(r"\w+(File|Path)[= ]", word.text)]
        host = Need("plain", "the host of ssh", "give a host name.", fits_real_values=True)
        self.variables.require(before.operands[:1], host)
        self.variables.require(local, Need("plain", "the options of ssh"))
        if after.operands:
            stdin = self._taint.input(command)
            self._code(joined(after.operands), "the command of ssh", stdin=stdin)
        else:
            self._input_is_code(command, "ssh")


def _is_launched(name: str, before: str) -> bool:
    if interpreters.is_filter(name):
        return before in ("-exec", "-execdir", "--")
    return name in SHELLS or name == "ssh" or interpreters.is_interpreter(name)
