"""Finds the places where bash, a second shell or another interpreter runs text as code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from taskp.shell.parser.nodes import (
    EVERYTHING,
    MARK,
    Command,
    Findings,
    Need,
    Site,
    Word,
    mark,
    parameter,
    slots_in,
)
from taskp.shell.parser.parser import DECLARATIONS, read
from taskp.shell.safety import interpreters
from taskp.shell.safety.graph import FILE, Edge, Form, Graph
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
from taskp.shell.safety.taint import Taint
from taskp.shell.safety.variables import NAMERS, PROMPTS, Variables

_PLAIN_ONLY = frozenset({"alias", "parallel"})
_RUN_INPUT = frozenset({"at", "batch", "crontab", "ed", "ex"})
# Programs to which a word such as "bash" is only data.
_NO_LAUNCHERS = name_set("[ awk cat echo git grep jq ls printf rg sed tee test which")
_STDIN = ("-", "/dev/stdin", "/dev/fd/0")
_DEEPEST = 6
_MOST_MEANINGS = 8
_EVALUATORS = name_set(". [ eval getopts let printf source ssh test trap wait watch").union(
    SHELLS, WRAPPERS, DECLARATIONS, NAMERS, interpreters.SHELL_OPTIONS, _PLAIN_ONLY
)


def is_evaluator(name: str) -> bool:
    """Whether the program `name` may run its arguments or its input as code."""
    return name in _EVALUATORS or interpreters.is_interpreter(name) or interpreters.is_filter(name)


class Evaluation:
    """The flows of a script, read together with the earlier definitions that it uses.

    `doubt` is a place that evaluates a number or a name of unknown origin, if there is one.
    """

    def __init__(
        self, scripts: Sequence[Findings], split_slots: frozenset[int] = frozenset(), depth: int = 0
    ) -> None:
        self.graph = Graph(partial(_unquote, depth=depth + 1))
        self._taint = Taint(self.graph, split_slots)
        self.variables = Variables(self._taint)
        self._depth = depth
        self._bodies: dict[str, list[Command]] = {}
        self._inputs_seen: set[str] = set()
        self._read(scripts)
        self.doubt = self.variables.finish()
        self._taint.finish()
        # A hook's error message and output may quote any value.
        for name in "TASKP_ERROR", f"{FILE}$TASKP_OUTPUT_FILE":
            if name in self.graph.edges:
                self.graph.link(EVERYTHING, Edge(name, Form.POSSIBLE))

    def _read(self, scripts: Sequence[Findings]) -> None:
        commands = [command for found in scripts for command in found.commands]
        for found in scripts:
            self.variables.add(found)
            for name, definitions in found.functions.items():
                body = [command for each in definitions for command in each.body]
                self._bodies.setdefault(name, []).extend(c for c in commands if c.scope == name)
                self._taint.functions.add(name)
                output = self._taint.output([command for command in body if not command.piped])
                self.graph.link(output, Edge(parameter(name, "output")))
        # Stores come first, since a variable may name a program or a file.
        for command in commands:
            for word in command.assignments:
                self.variables.assign(word)
            words = unwrap(command.words)[1]
            if words and (name := program(words[0])) in DECLARATIONS:
                self.variables.declare(name, words[1:])
        uses_last = any("\0_\1" in w.text for c in commands for w in (*c.words, *c.assignments))
        for command in commands:
            self._command(command, command.words)
            for file in (file for word in command.outputs for file in self._taint.files(word)):
                self.graph.link(self._taint.output([command]), Edge(file))
            if uses_last and command.words:
                self.variables.store("_", command.words[-1])

    def _code(self, word: Word, where: str, scope: str | None = None, stdin: str = "") -> None:
        """Note that a shell runs `word`, with the parameters of `scope` and the input `stdin`."""
        text = self._taint.labelled(word)
        is_too_deep = self._depth >= _DEEPEST
        for label, sites in _sites(text).items():
            need = Need("plain", where)
            if sites == {Site("bare")} and not is_too_deep:
                need = Need("quotable", where)
            elif sites <= {Site("single"), Site("double")} and not is_too_deep:
                need = Need("quoted", where)
            self.graph.require(self._taint.node(Word(mark(label))), need)
        scope = self.graph.node() if scope is None else scope
        if stdin and stdin != parameter(scope, "input"):
            self.graph.link(stdin, Edge(parameter(scope, "input")))
        if not is_too_deep and not MARK.fullmatch(text):
            outer = self._taint.unquoted
            self._taint.unquoted = outer.union(MARK.findall(text))
            self._depth += 1
            self._read([read(text, scope=scope)[0]])
            self._depth -= 1
            self._taint.unquoted = outer

    def _input_is_code(self, command: Command, where: str, scope: str | None = None) -> None:
        where = f"the input of {where}"
        # The commands of a group share their input, which is worth one look.
        if (node := self._taint.input(command)) not in self._inputs_seen:
            self._inputs_seen.add(node)
            for word in command.stdin:
                self._code(word, where, scope)
            if not command.stdin:
                self.graph.require(node, Need("quotable", where))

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
            self._script_file(command, "a script", [first])
        if "\0" in name:
            self._unknown_program(command, words)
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
        elif name == "xargs" and words:
            # Its input replaces the placeholder, or else becomes further arguments.
            item = mark(self._taint.node(Word(mark(self._taint.input(command))), Form.PART))
            holders = [word.text or "{}" for word in given.values("IiJ")]
            filled = [Word(w.text.replace(holders[0], item)) for w in words] if holders else []
            self._command(Command(command.line), filled or [*words, Word(item)])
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
        if any(word.text.startswith("\0__") for start in starts for word in start):
            at = next((n for n, word in enumerate(words) if is_evaluator(program(word))), None)
            self._command(command, () if at is None else words[at:])

    def _unknown_program(self, command: Command, words: Sequence[Word]) -> None:
        """A command that a slot or an expansion names."""
        first = words[0]
        if namers := tuple(slots_in(first.text.rpartition("/")[2])):
            given = joined([*words[1:], Word(mark(self._taint.input(command)))])
            need = Need("plain", "the arguments of a command that a value names", namers=namers)
            self.variables.require([given], need)
        if "/" not in first.text:
            named = first if first.splits else Word("".join(map(mark, namers)))
            self.variables.require([named], Need("plain", "the name of a command"))
        if (variable := MARK.fullmatch(first.text)) and self._depth < _DEEPEST:
            self._depth += 2
            for meaning in self._meanings(variable[1], first.splits):
                self._command(command, [*meaning, *words[1:]])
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
            self._script_file(command, name, words[:1])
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
            if not re.fullmatch(r"\0___\w+\x01", word.text):
                for each, need in interpreters.foreign_needs(self._taint.labelled(word), code.need):
                    self.variables.require([Word(each)], need)
        self.graph.require(node := self.graph.node(), code.need)
        for word in code.files:
            self._taint.read(word, node, Form.TEXT)
        if code.reads_input and not command.stdin:
            self.graph.link(self._taint.input(command), Edge(node, Form.TEXT))

    def _writes(self, command: Command, name: str, words: Sequence[Word]) -> None:
        """Programs that write to the files that they are given."""
        operands = [word for word in words if not word.text.startswith("-")]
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
        if given.has("c?"):
            self.variables.require(given.values("?"), Need("plain", f"the options of {name}"))
            self.variables.call(scope, given.operands[1:], first=0)
            self._code(joined(given.operands[:1]), f"{name} -c", scope, self._taint.input(command))
        elif given.has("s") or not given.operands:
            self.variables.call(scope, given.operands)
            self._input_is_code(command, name, scope)
        else:
            self._script_file(command, name, given.operands[:1])
            if sure:
                self.variables.no_option(given.operands[0], f"the script of {name}")
            for word in () if sure else option_values(given.operands, ["-c"]):
                self._code(word, f"{name} -c")

    def _script_file(self, command: Command, name: str, words: Sequence[Word]) -> None:
        for word in words:
            if word.text in _STDIN:
                self._input_is_code(command, name)
            else:
                self._taint.read(word, node := self.graph.node())
                where = name if " " in name else f"the script of {name}"
                self.graph.require(node, Need("quotable", where))

    def _ssh(self, command: Command, words: Sequence[Word]) -> None:
        valued = "BbcDEeFIiJLlmOoPpQRSWw"
        before = arguments(words, valued)
        after = arguments(before.operands[1:], valued)
        settings = [*before.values("oJ?"), *after.values("oJ?")]
        # Only the settings that hold a command or a host are read by a shell.
        local = [word for word in settings if not re.match(r"\w+(File|Path)[= ]", word.text)]
        need = Need("plain", "the host and options of ssh")
        self.variables.require([*before.operands[:1], *local], need)
        if after.operands:
            stdin = self._taint.input(command)
            self._code(joined(after.operands), "the command of ssh", stdin=stdin)
        else:
            self._input_is_code(command, "ssh")


def _is_launched(name: str, before: str) -> bool:
    if interpreters.is_filter(name):
        return before in ("-exec", "-execdir", "--")
    return name in SHELLS or name == "ssh" or interpreters.is_interpreter(name)


def _sites(text: str) -> dict[str, set[Site]]:
    """How each label's marks are quoted when a shell reads `text`."""
    labels = MARK.findall(text)
    numbers = iter(range(len(labels)))
    found, _ = read(MARK.sub(lambda _: mark(next(numbers)), text))
    sites: dict[str, set[Site]] = {}
    for number, label in enumerate(labels):
        sites.setdefault(label, set()).add(
            Site("verbatim") if found.unsure else found.sites[number]
        )
    return sites


@lru_cache(maxsize=256)
def _unquote(text: str, label: str, depth: int) -> set[str] | None:
    if depth > _DEEPEST or _sites(text)[label] != {Site("bare")}:
        return None
    reach = Evaluation([read(text)[0]], depth=depth).graph.reach(label)
    if any(use.need.kind != "split" for use in reach.uses):
        return None
    return {name for name, _ in reach.holders}
