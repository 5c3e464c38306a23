"""Reads a script into a flow graph, with the scripts that it hands to other shells."""

from __future__ import annotations

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import dropwhile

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
)
from taskp.shell.parser.parser import DECLARATIONS, read
from taskp.shell.safety.aliases import Aliases
from taskp.shell.safety.graph import FILE, Edge, Form, Graph
from taskp.shell.safety.programs import (
    option_values,
    program,
    unwrap,
)
from taskp.shell.safety.taint import FILE_NAMES, Taint
from taskp.shell.safety.variables import PROMPTS, Variables

DEEPEST = 6
_SCRIPT = "a script that it wrote"
_STDIN = ("-", "/dev/stdin", "/dev/fd/0")


class ScriptReader(ABC):
    """The flows of a script, read together with the earlier definitions that it uses.

    `doubt` is a place that evaluates a number or a name of unknown origin, if there is one.
    """

    def __init__(
        self, scripts: Sequence[Findings], slots: Sequence[tuple[str, bool]] = (), depth: int = 0
    ) -> None:
        self.graph = Graph(self._unquote)
        self._taint = Taint(self.graph, slots)
        self.variables = Variables(self._taint)
        self._aliases = Aliases(self._taint)
        self._depth = depth
        self._through_path: list[tuple[Command, Sequence[Word]]] = []
        self._expanded: set[tuple[int, tuple[str, ...]]] = set()
        self._bodies: dict[str, list[Command]] = {}
        self._inputs_seen: set[str] = set()
        self._unquoted: dict[tuple[str, str], set[str] | None] = {}
        self._commands: list[Command] = []
        self._current = Command(0)
        self._read(scripts)
        self._expand_arguments()
        self._read_own_scripts()
        self._expand_arguments()
        self.doubt = self.variables.finish()
        self._taint.finish()
        # A hook's error message and output may quote any value.
        for name in "TASKP_ERROR", f"{FILE}$TASKP_OUTPUT_FILE":
            if name in self.graph.edges:
                self.graph.link(EVERYTHING, Edge(name, Form.AMBIENT))

    def definitions(self) -> Iterator[tuple[str, str]]:
        """Commands that tell a later script of this one's aliases and files, by what they name."""
        yield from self._aliases.definitions()
        yield from ((name, f"chmod +x {name}") for name in self._own_programs())
        for text, target in self._taint.scripts:
            for file, form in self.graph.reach(target).holders | {(target, Form.TEXT)}:
                name = re.fullmatch(rf"{FILE}\$?([\w.-]+)", file)
                if name and form >= Form.TEXT:
                    # Where its values flow is known already.
                    own = shlex.quote(MARK.sub("_", text))
                    yield name[1], f'printf %s {own} >"{file.removeprefix(FILE)}"'

    def _own_programs(self) -> set[str]:
        targets = {edge.target for edges in self.graph.edges.values() for edge in edges}
        return self._aliases.scripts(node for node in targets if node.startswith(FILE))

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
            self._aliases.add(command)
            for word in command.assignments:
                self.variables.assign(word)
            words = unwrap(command.words)[1]
            if words and (name := program(words[0])) in DECLARATIONS:
                self.variables.declare(name, words[1:])
            elif words and name in self._taint.functions:
                for position, word in enumerate(words[1:], 1):
                    self._taint.arguments.setdefault(parameter(name, position), []).append(word)
        self._commands += commands
        uses_last = any("\0_\1" in w.text for c in commands for w in (*c.words, *c.assignments))
        for command in commands:
            self._current = command
            self._command(command, command.words)
            writers = commands if [word.text for word in command.words] == ["exec"] else [command]
            for word in [*command.outputs, *_output_options(command.words)]:
                self._taint.flow(word, FILE_NAMES, Form.POSSIBLE)
                for file in self._taint.files(word):
                    self.graph.link(self._taint.output(writers), Edge(file))
            if uses_last and command.words:
                self.variables.store("_", command.words[-1])

    def _expand_arguments(self) -> None:
        """Read each command that has `"$@"` again, with what its function or script is given."""
        for _ in range(DEEPEST // 2):
            calls = {scope: list(each) for scope, each in self.variables.calls.items()}
            for command in list(self._commands):
                spread = (n for n, word in enumerate(command.words) if _is_all(command, word))
                if (at := next(spread, None)) is None:
                    continue
                for given in calls.get(command.scope, ()):
                    if (key := (id(command), tuple(w.text for w in given))) not in self._expanded:
                        self._expanded.add(key)
                        self._current = command
                        self._spread(command, at, given)

    def _spread(self, command: Command, at: int, given: Sequence[Word]) -> None:
        if (shift := self._shift(command)) is None:
            # Only an option is sure to mean the same wherever the arguments now start.
            given = list(dropwhile(lambda word: not word.text.startswith("-"), given))
        else:
            # After a word that may be several, any of its parts may come first.
            splitting = (n for n, word in enumerate(given[:shift]) if word.splits)
            given = given[next(splitting, shift) :]
        words = [*command.words[:at], *given, *command.words[at + 1 :]]
        # A whole value that names the program is the script's choice.
        first = [word for word in unwrap(words)[1][:1] if word in given]
        if not any(MARK.search(word.text) and not word.splits for word in first):
            self._command(command, words)

    def _shift(self, command: Command) -> int | None:
        """How many of its arguments are shifted away, if that is known."""
        shifts = self.variables.shifts.get(command.scope, [])
        return None if shifts[1:] or 0 in shifts else sum(shifts)

    def _is_spread(self, command: Command, word: Word) -> bool:
        """Whether `word` is a `"$@"` whose place is taken by just the words that it stands for."""
        return _is_all(command, word) and not word.splits and self._shift(command) is not None

    def _read_own_scripts(self) -> None:
        """Read the text that the script puts in a variable or a file, and then runs."""
        own = self._own_programs()
        for command, words in self._through_path:
            if words[0].text in own:
                self._script_file(command, "a script", words)
        for word in self._taint.stores.get("BASH_ENV", ()):
            self._script_file(self._current, "BASH_ENV", [word])
        for name in PROMPTS.intersection(self._taint.stores):
            self.graph.require(name, Need("plain", name))
        self._taint.finish()
        run = self.graph.feeding(("plain", "quotable", "quoted")) if self._taint.scripts else ()
        known, commands = set(self._taint.functions), list(self._commands)
        for text in dict.fromkeys(text for text, target in self._taint.scripts if target in run):
            self._inner(text, _SCRIPT)
        for command in commands:
            words = unwrap(command.words)[1]
            if words and program(words[0]) in self._taint.functions - known:
                self._command(command, command.words)

    def _code(self, word: Word, where: str, scope: str | None = None, stdin: str = "") -> None:
        """Note that a shell runs `word`, with the parameters of `scope` and the input `stdin`."""
        text = self._taint.labelled(word)
        is_too_deep = self._depth >= DEEPEST
        for label, sites in quoting_of(text).items():
            need = Need("plain", where)
            if sites == {Site("bare")} and not is_too_deep:
                need = Need("quotable", where)
            elif sites <= {Site("single"), Site("double")} and not is_too_deep:
                need = Need("quoted", where)
            need = need._replace(is_whole=text == mark(label))
            self.graph.require(self._taint.node(Word(mark(label))), need)
        scope = self.graph.node() if scope is None else scope
        if stdin and stdin != parameter(scope, "input"):
            self.graph.link(stdin, Edge(parameter(scope, "input")))
        if not is_too_deep and not MARK.fullmatch(text):
            printed = self._taint.printed(self._current)
            self.graph.link(self._taint.output(self._inner(text, scope)), Edge(printed))

    def _inner(self, text: str, scope: str) -> list[Command]:
        """Read a script within the script, and return the commands whose output is its own."""
        outer = self._taint.unquoted, self._current
        self._taint.unquoted |= set(MARK.findall(text))
        self._depth += 1
        self._read([found := read(text, scope=scope)[0]])
        self._depth -= 1
        self._taint.unquoted, self._current = outer
        return [command for command in found.commands if not command.piped]

    def _input_is_code(self, command: Command, where: str, scope: str | None = None) -> None:
        where = f"the input of {where}"
        # The commands of a group share their input, which is worth one look.
        if (node := self._taint.input(command)) not in self._inputs_seen:
            self._inputs_seen.add(node)
            for word in command.stdin:
                self._code(word, where, scope)
            if not command.stdin:
                self.graph.require(node, Need("quotable", where, is_whole=True))

    def _script_file(self, command: Command, name: str, words: Sequence[Word]) -> None:
        """Note that a shell runs the file that the first word names, with the rest as arguments."""
        self.variables.call(_SCRIPT, words[1:])
        for word in words[:1]:
            if word.text in _STDIN:
                self._input_is_code(command, name)
            else:
                self._taint.read(word, node := self.graph.node())
                where = name if " " in name else f"the script of {name}"
                self.graph.require(node, Need("quotable", where, is_whole=True))

    @abstractmethod
    def _command(self, command: Command, whole: Sequence[Word]) -> None:
        """Note what the program that `whole` names does with its arguments and its input."""

    def _unquote(self, text: str, label: str) -> set[str] | None:
        if (text, label) not in self._unquoted:
            self._unquoted[text, label] = None
            if self._depth < DEEPEST and quoting_of(text)[label] == {Site("bare")}:
                reach = type(self)([read(text)[0]], depth=self._depth + 1).graph.reach(label)
                if all(use.need.kind == "split" for use in reach.uses):
                    self._unquoted[text, label] = {name for name, _ in reach.holders}
        return self._unquoted[text, label]


def _is_all(command: Command, word: Word) -> bool:
    return word.text == mark(parameter(command.scope, "all")) and "*" not in word.source


def _output_options(words: Sequence[Word]) -> list[Word]:
    """The files that a command is told to write its output to."""
    if words and program(words[0]) == "sponge":
        return list(words[1:])
    of = [word.with_text(word.text[3:]) for word in words if word.text.startswith("of=")]
    return [*option_values(words[1:], ["-o", "--output"]), *of]


def quoting_of(text: str) -> dict[str, set[Site]]:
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
