"""Finds the slots that bash, or a second shell, would read again as code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from taskp.shell.parser.nodes import UNKNOWN, Command, Findings, Need, Site, Word, slots_in
from taskp.shell.parser.parser import DECLARATIONS, read
from taskp.shell.safety.programs import SHELLS, WRAPPERS, Arguments, arguments, program, unwrap
from taskp.shell.safety.taint import (
    fed,
    joined,
    printed,
    printed_exactly,
    reaching,
    reaching_indirectly,
)

# Variables whose value bash evaluates.
NUMBERS = frozenset({"BASHPID", "HISTCMD", "OPTIND", "RANDOM", "SECONDS", "SRANDOM"})
PROMPTS = frozenset({"BASH_ENV", "PROMPT_COMMAND", "PS0", "PS1", "PS2", "PS4"})

# Builtins that take names of variables: their options with a value, and those that name one.
_NAMERS = {
    "mapfile": ("CcdnOsu", ""),
    "read": ("adinNptu", "a"),
    "readarray": ("CcdnOsu", ""),
    "unset": ("", ""),
}
# Programs that give a shell the value of an option.
_CODE_OPTIONS = {
    "compgen": "CW",
    "complete": "CW",
    "nix-shell": "c",
    "npx": "c",
    "runuser": "c",
    "script": "c",
    "sg": "c",
    "su": "c",
}
_PLAIN_ONLY = frozenset({"alias", "parallel"})
# Programs to which a word such as "bash" is only data.
_NO_LAUNCHERS = frozenset(
    {"[", "awk", "cat", "echo", "git", "grep", "jq", "ls", "printf", "rg", "sed", "tee", "test"}
)
_STDIN = ("-", "/dev/stdin", "/dev/fd/0")
_NAME = Need("name", "the name of a variable")
_DEEPEST = 6

EVALUATORS = frozenset(
    {".", "[", "eval", "getopts", "let", "printf", "source", "ssh", "test", "trap", "wait", "watch"}
).union(SHELLS, WRAPPERS, DECLARATIONS, _NAMERS, _CODE_OPTIONS, _PLAIN_ONLY)


class Evaluation:
    """What each slot of a script needs of its value.

    `launches` pairs the slots that name a program with their command.
    `variables` holds the script's own variables that are read again.
    """

    def __init__(self, found: Findings, depth: int = 0) -> None:
        self.needs: dict[int, list[Need]] = {}
        self.launches: list[tuple[set[int], Command]] = []
        self.variables: dict[str, Need] = {}
        self.stores = list(found.stores)
        self.runs_stdin = False
        self._depth = depth
        self._attributes: dict[str, set[str]] = {}
        self._declared: list[tuple[str, Word]] = []
        self._inputs_seen: set[tuple[int, int]] = set()
        self._plain_inputs: set[int] = set()
        for command in found.commands:
            self._command(command)
        for word, need in found.evaluated:
            self._require([word], need)
        for name, word in found.subscripts:
            keyed = "A" in self._attributes.get(name, ())
            self._require([word], Need("plain" if keyed else "integer", "a subscript"))
        for name, word in self.stores:
            self._store(name, word)
        for name, word in self._declared:
            if self._attributes.get(name, set()) & {"a", "A"}:
                self._require([word], Need("plain", "the declaration of an array"))

    def _add(self, numbers: Iterable[int], need: Need) -> None:
        for number in numbers:
            if need not in (needs := self.needs.setdefault(number, [])):
                needs.append(need)

    def _require(self, words: Iterable[Word], need: Need) -> None:
        for word in words:
            based = set(map(int, re.findall(r"#\0(\d+)", word.text) if "#" in word.text else ()))
            self._add(reaching(word) - based, need)
            self._add(based, need._replace(kind="digits") if need.kind == "integer" else need)
            if need.kind == "integer":
                self.variables.update(dict.fromkeys(re.findall(r"[A-Za-z_]\w*", word.text), need))

    def _code(self, word: Word, where: str) -> bool:
        """Note that a shell runs `word`. Tells whether that code runs its own input in turn."""
        plain = Need("plain", where)
        if word.text == UNKNOWN and not word.defaults:
            word = printed_exactly(word.commands) or word
        self._add(reaching_indirectly(word), plain)
        self.variables.update(dict.fromkeys(re.findall(r"\0([A-Za-z_]\w*)", word.text), plain))
        numbers = slots_in(word.text)
        if self._depth == _DEEPEST:
            self._add(numbers, plain)
            return True
        found, _ = read(word.text)
        inner = Evaluation(found, self._depth + 1)
        self.launches += inner.launches
        for number in numbers:
            quotable = found.sites[number] == Site("bare") and not found.unsure
            self._add([number], Need("quotable", where) if quotable else plain)
            for need in inner.needs.get(number, ()):
                self._add(
                    [number], need._replace(kind="plain") if need.kind == "quotable" else need
                )
        return inner.runs_stdin

    def _input_is_code(self, command: Command, where: str) -> None:
        self.runs_stdin = True
        # The commands of a group share their input, which is worth one look.
        key = (id(command.stdin or None), id(command.feeders or None))
        if key in self._inputs_seen:
            return
        self._inputs_seen.add(key)
        where = f"the input of {where}"
        for word in command.stdin:
            self._code(word, where)
        if command.feeders and (text := printed_exactly(command.feeders)):
            self._code(text, where)
        else:
            self._require(printed(command.feeders, self._plain_inputs), Need("plain", where))

    def _command(self, command: Command) -> None:
        for word in command.assignments:
            self._assign(word)
        wrappers, words = unwrap(command.words)
        for name, given in wrappers:
            if name == "flock":
                for word in given.values("c"):
                    self._code(word, "flock -c")
            elif name == "env":
                self._require(given.values("S"), Need("plain", "env -S"))
                for word in given.operands:
                    if word.text.partition("=")[0] in PROMPTS:
                        self._assign(word)
            elif name in ("sudo", "doas") and given.has("is"):
                self._require(given.operands, Need("plain", f"the shell of {name}"))
                if not words:
                    self._input_is_code(command, name)
            elif name == "xargs" and _puts_input_in_code(given, words):
                need = Need("plain", "a shell that xargs starts")
                self._require(fed(command, self._plain_inputs), need)
        if words:
            self._launch(command, words)
            self._program(command, program(words[0]), words[1:])

    def _launch(self, command: Command, words: Sequence[Word]) -> None:
        first = words[0]
        if naming := reaching(first.with_text(first.text.rpartition("/")[2])):
            if "/" not in first.text:
                self._add(naming, Need("plain", "the name of a command"))
            self.launches.append((naming, command))

    def _program(self, command: Command, name: str, words: Sequence[Word]) -> None:
        if name in SHELLS:
            self._shell(command, name, words)
        elif name == "ssh":
            self._ssh(command, words)
        elif name in ("eval", "watch"):
            if self._code(joined(arguments(words, "n").operands), name):
                self._input_is_code(command, name)
        elif name == "trap":
            self._code(joined(arguments(words).operands[:1]), name)
        elif name in (".", "source"):
            self._script_file(command, name, words[:1])
        elif name == "let":
            self._require(words, Need("integer", name))
        elif name in _PLAIN_ONLY:
            self._require(words, Need("plain", name))
        elif name in DECLARATIONS:
            self._declaration(name, words)
        elif name in _CODE_OPTIONS:
            self._code_option(command, name, words)
        else:
            self._names(command, name, words)
            if name not in _NO_LAUNCHERS:
                self._shell_among(command, words)

    def _shell_among(self, command: Command, words: Sequence[Word]) -> None:
        """Find the shell in `docker exec box sh -c ...`, `find -exec sh -c ...` and their like."""
        starts = [at for at, word in enumerate(words) if program(word) in SHELLS]
        for at, end in zip(starts, [*starts[1:], len(words)], strict=False):
            self._shell(command, program(words[at]), words[at + 1 : end], sure=False)

    def _shell(self, command: Command, name: str, words: Sequence[Word], sure: bool = True) -> None:
        given = arguments(words, "oO", "-+")
        if given.has("c?"):
            self._require(given.values("?"), Need("plain", f"the options of {name}"))
            if self._code(joined(given.operands[:1]), f"{name} -c"):
                self._input_is_code(command, name)
        elif given.has("s") or not given.operands:
            self._input_is_code(command, name)
        else:
            self._script_file(command, name, given.operands[:1])
            if sure:
                self._no_option(given.operands[0], f"the script of {name}")

    def _script_file(self, command: Command, name: str, words: Sequence[Word]) -> None:
        for word in words:
            if word.text in _STDIN:
                self._input_is_code(command, name)
            elif word.source.startswith("<("):
                self._code(word, f"the script of {name}")

    def _no_option(self, word: Word, where: str) -> None:
        if word.text.startswith("\0"):
            self._add(slots_in(word.text.partition("\1")[0] + "\1"), Need("operand", where))

    def _ssh(self, command: Command, words: Sequence[Word]) -> None:
        valued = "BbcDEeFIiJLlmOoPpQRSWw"
        before = arguments(words, valued)
        after = arguments(before.operands[1:], valued)
        local = [*before.operands[:1], *before.values("oJ?"), *after.values("oJ?")]
        self._require(local, Need("plain", "the host and options of ssh"))
        if not after.operands or self._code(joined(after.operands), "the command of ssh"):
            self._input_is_code(command, "ssh")

    def _code_option(self, command: Command, name: str, words: Sequence[Word]) -> None:
        letters, runs_stdin = _CODE_OPTIONS[name], name in ("su", "runuser")
        for at in range(len(words)):
            if name == "npx" and not words[at].text.startswith("-"):
                break
            pair = [Word("-c") if word.text == "--run" else word for word in words[at : at + 2]]
            for word in arguments(pair, letters).values(letters):
                runs_stdin = self._code(word, f"{name} -{letters[0]}")
        if runs_stdin:
            self._input_is_code(command, name)

    def _names(self, command: Command, name: str, words: Sequence[Word]) -> None:
        """Builtins that take the name of a variable evaluate a subscript in it."""
        targets: Sequence[Word] = ()
        if name in _NAMERS:
            valued, naming = _NAMERS[name]
            given = arguments(words, valued)
            targets = [*given.operands, *given.values(naming + "?")]
            self._require(given.values("C"), Need("plain", f"{name} -C"))
            if name != "unset":
                self.stores += [(target.text, joined(command.stdin)) for target in targets]
        elif name in ("printf", "wait"):
            given = arguments(words, "vp")
            targets = given.values("vp?")
            self.stores += [(target.text, joined(given.operands)) for target in targets]
            if name == "printf" and len(given.operands) > 1:
                self._no_option(given.operands[0], "the format of printf")
        elif name == "getopts":
            targets = words[1:2]
        elif name in ("[", "test"):
            for before, word in pairwise(words):
                if before.text in ("-v", "-R"):
                    self._require([word], _NAME)
                elif slots_in(before.text):
                    self._require([word], Need("plain", "a test whose operator is a value"))
        self._require(targets, _NAME)

    def _declaration(self, name: str, words: Sequence[Word]) -> None:
        given = arguments(words, signs="-+")
        letters = {letter for letter, _ in given.options}
        self._require(given.values("?"), Need("nothing", f"the options of {name}"))
        for word in given.operands:
            variable, value = self._assign(word)
            self._attributes.setdefault(variable, set()).update(letters)
            if word.items is None and (name not in ("export", "readonly") or letters):
                self._declared.append((variable, value))

    def _assign(self, word: Word) -> tuple[str, Word]:
        target, _, text = word.text.partition("=")
        self._require(
            [word.with_text(target) if "\0" in target.split("[")[0] else Word(target)], _NAME
        )
        name, value = target.rstrip("+").partition("[")[0], word.with_text(text)
        self.stores += [(name, item) for item in word.items or [value]]
        if word.items is not None or "[" in target:
            self._attributes.setdefault(name, set()).add("a")
        return name, value

    def _store(self, name: str, word: Word) -> None:
        attributes = self._attributes.get(name, set())
        if "i" in attributes or name in NUMBERS:
            self._require([word], Need("integer", "an integer variable"))
        elif "n" in attributes:
            self._require([word], _NAME)
        elif name in PROMPTS:
            self._require([word], Need("plain", name))


def _puts_input_in_code(xargs: Arguments, command: Sequence[Word]) -> bool:
    programs = {program(word) for word in command}
    if programs.isdisjoint(SHELLS):
        return "ssh" in programs
    return xargs.has("IiJ") or command[-1].text == "-c"
