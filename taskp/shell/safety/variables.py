"""What a script stores in variables, and the builtins that evaluate a variable's name or value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from taskp.shell.parser.nodes import (
    EVERYTHING,
    MARK,
    NUMBER,
    UNKNOWN,
    Command,
    Findings,
    Need,
    Word,
    keys_of,
    mark,
    parameter,
    slots_in,
)
from taskp.shell.safety.graph import Edge, Form
from taskp.shell.safety.programs import arguments, joined, name_set
from taskp.shell.safety.taint import FILE_NAMES, Taint, is_count

NUMBERS = frozenset({"BASHPID", "HISTCMD", "OPTIND", "RANDOM", "SECONDS", "SRANDOM"})
"""Variables whose value bash evaluates as arithmetic."""
PROMPTS = name_set(
    "BASH_ENV PROMPT_COMMAND PS0 PS1 PS2 PS4 EDITOR VISUAL PAGER MANPAGER LESSOPEN RSYNC_RSH "
    "GIT_EDITOR GIT_EXTERNAL_DIFF GIT_PAGER GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND"
)
"""Variables whose value a shell runs or expands."""
ANY_VARIABLE = "a variable named at run time"

# Builtins that take names of variables: their options with a value, and the default name.
NAMERS = {
    "mapfile": ("CcdnOsu", "MAPFILE"),
    "read": ("adinNptu", "REPLY"),
    "readarray": ("CcdnOsu", "MAPFILE"),
    "unset": ("", ""),
}
_NAME = Need("name", "the name of a variable")
_IDENTIFIER = re.compile(r"(?<![\w#])[A-Za-z_]\w*")
_CONTEXT = 2000
_POSITIONS = range(1, 10)


class Variables:
    """The stores of a script, and the places where bash evaluates numbers and names."""

    def __init__(self, taint: Taint) -> None:
        self.attributes: dict[str, set[str]] = {}
        self.calls: dict[str, list[Sequence[Word]]] = {}
        """The arguments that each function or script is given."""
        self.shifts: dict[str, list[int]] = {}
        """How far each `shift` in a function or script goes, or 0 if that is not known."""
        self._taint = taint
        self._graph = taint.graph
        self._declared: list[tuple[str, Word]] = []
        self._subscripts: list[tuple[str, Word]] = []
        self._evaluated: list[tuple[Word, Need]] = []

    def require(self, words: Iterable[Word], need: Need) -> None:
        """Note that `words` are evaluated."""
        is_number = need.kind in ("integer", "digits")
        for word in words:
            text = self._taint.labelled(word)
            if is_number or need.kind == "name":
                self._evaluated.append((word, need))
                for inside in re.findall(r"\[[^\]]*", text):
                    self.require([Word(inside)], need._replace(kind="subscript"))
                    if not is_number:
                        self._evaluated.append((Word(inside), need._replace(kind="integer")))
            if is_number:
                # After `10#` a leading zero is no longer octal.
                based = " ".join(re.findall(r"#(\0\w*\x01)", text))
                self._graph.require(self._taint.node(Word(based)), need._replace(kind="digits"))
                names = _IDENTIFIER.findall(MARK.sub(" ", text))
                text = re.sub(r"#\0\w*\x01", "", text) + "".join(map(mark, names))
            if "\0" in text:
                self._graph.require(self._taint.node(Word(text), Form.TEXT), need)

    def add(self, found: Findings) -> None:
        """Take in what the parser found outside commands."""
        for word, need in found.evaluated:
            self.require([word], need)
        self._subscripts += found.subscripts
        for name, word in found.stores:
            self.store(name, word, Form.PART if name == "BASH_REMATCH" else Form.QUOTED)

    def store(self, name: str, word: Word, keeps: Form = Form.QUOTED) -> None:
        """Note that the variable `name` gets the text of `word`."""
        name = ANY_VARIABLE if "\0" in name else name
        self._taint.stores.setdefault(name, []).append(word)
        self._taint.flow(word, name, keeps)
        if "*" in word.text and not re.search("[\"']$", word.source):
            self._graph.link(FILE_NAMES, Edge(name))

    def assign(self, word: Word) -> tuple[str, Word]:
        """Note an assignment, and return its variable and value."""
        target, equals, text = word.text.partition("=")
        name, value = target.rstrip("+").partition("[")[0], word.with_text(text)
        self.require([word.with_text(target) if "\0" in name else Word(target)], _NAME)
        if target.endswith("+") and word.items is None and name in self._taint.stores:
            # Only the text before it shows whether it is quoted, or starts a command.
            value.text = (
                MARK.sub("_", self._taint.stores[name][-1].text)[-_CONTEXT:] + NUMBER + text
            )
        if equals or "\0" in name:
            for item in [value if equals else word] if word.items is None else word.items:
                self.store(name, item)
        if word.items is not None or "[" in target:
            self.attributes.setdefault(name, set()).add("a")
        return name, value

    def declare(self, name: str, words: Sequence[Word]) -> None:
        """Note `declare`, `local`, `export` or their like."""
        given = arguments(words, signs="-+")
        letters = {letter for letter, _ in given.options}
        self.require(given.values("?"), Need("nothing", f"the options of {name}"))
        for word in given.operands:
            variable, value = self.assign(word)
            self.attributes.setdefault(variable, set()).update(letters)
            if word.items is None and (name not in ("export", "readonly") or letters):
                self._declared.append((variable, value))

    def call(self, scope: str, words: Sequence[Word], first: int = 1) -> None:
        """Note that `words` become `$1` and so on in `scope`."""
        self.calls.setdefault(scope, []).append(words[1 - first :])
        is_exact = True
        for position, word in enumerate(words, first):
            # After a word that may be several, or none, the positions are not known.
            is_exact &= not (word.splits or "_all\1" in word.text or "[@]" in word.source)
            is_exact &= self._taint.split_slots.isdisjoint(slots_in(word.text))
            node = self._taint.node(word)
            for each in [position] if is_exact else _POSITIONS:
                self._graph.link(node, Edge(parameter(scope, each)))
            self._graph.link(node, Edge(parameter(scope, "all")))

    def builtin(self, command: Command, name: str, words: Sequence[Word]) -> None:
        """Note a builtin that sets variables. Those that take a name evaluate a subscript in it."""
        targets: Sequence[Word] = ()
        everything = Word(mark(parameter(command.scope, "all")))
        if name in NAMERS:
            valued, default = NAMERS[name]
            given = arguments(words, valued)
            targets = [*given.operands, *given.values("a?" if name == "read" else "?")]
            self.require(given.values("C"), Need("plain", f"{name} -C"))
            if default:
                text = Word(mark(self._taint.input(command)))
                keeps = Form.TEXT if name == "read" and len(given.operands) < 2 else Form.PART
                text.splits = keeps == Form.PART or given.has("a")
                for target in targets or [Word(default)]:
                    self.store(target.text.partition("[")[0], text, keeps)
        elif name in ("printf", "wait"):
            given = arguments(words, "vp")
            for target in (targets := given.values("vp?")):
                self._taint.formatted(given.operands, node := self._graph.node())
                self.store(target.text.partition("[")[0], Word(mark(node)))
            if name == "printf" and len(given.operands) > 1:
                self.no_option(given.operands[0], "the format of printf")
        elif name == "getopts":
            targets = words[1:2]
            self.store("OPTARG", joined(words[2:] or [everything]), Form.TEXT)
        elif name == "set":
            self.call(command.scope, arguments(words, "o", "-+").operands)
        elif name == "shift":
            count = joined(words).text or "1"
            self.shifts.setdefault(command.scope, []).append(int(count) if count.isdecimal() else 0)
            for position in _POSITIONS:
                later = parameter(command.scope, position + 1 if position < 9 else "all")
                self._graph.link(later, Edge(parameter(command.scope, position)))
        elif name in ("[", "test"):
            self._test(words)
        self.require(targets, _NAME)

    def no_option(self, word: Word, where: str) -> None:
        """Note that `word` must not turn out to be an option."""
        if first := MARK.match(word.text):
            self.require([Word(first[0])], Need("operand", where))

    def finish(self) -> Need | None:
        """Apply the variables' attributes. Returns a place that may evaluate any text, if any."""
        for name, word in self._subscripts:
            if "A" not in self.attributes.get(name, ()):
                self.require([word], Need("integer", "a subscript"))
            else:
                self._taint.flow(word, keys_of(name), Form.TEXT)
                slots = Word("".join(map(mark, slots_in(word.text))))
                self.require([slots], Need("plain", "a subscript"))
        for name, word in self._declared:
            if self.attributes.get(name, set()) & {"a", "A"}:
                self.require([word], Need("plain", "the declaration of an array"))
        for name, words in list(self._taint.stores.items()):
            attributes = self.attributes.get(name, set())
            if "i" in attributes or name in NUMBERS:
                self.require(words, Need("integer", "an integer variable"))
            elif "n" in attributes:
                self._reference(name, words)
            elif name in PROMPTS:
                self.require(words, Need("plain", name))
        numeric = self._numeric()
        doubts = (need for word, need in self._evaluated if not _is_clean(word, need, numeric))
        return next(doubts, None)

    def _test(self, words: Sequence[Word]) -> None:
        for before, word in pairwise([Word(), *words]):
            if before.text in ("-v", "-R"):
                self.require([word], _NAME)
            elif slots_in(before.text) and slots_in(word.text):
                self.require([word], Need("plain", "a test whose operator is a value"))
            elif word.splits or slots_in(word.text) or "\0" in before.text:
                self.require([word], Need("split", "a test that may see the operator -v"))

    def _reference(self, name: str, words: Sequence[Word]) -> None:
        """A nameref. Its first value names a variable, through which later ones pass."""
        self.require(words[:1], _NAME)
        other = words[0].text
        self._graph.link(other if other.isidentifier() else EVERYTHING, Edge(name, Form.TEXT))
        for word in words[1:]:
            self._taint.flow(word, other if other.isidentifier() else ANY_VARIABLE)

    def _numeric(self) -> set[str]:
        """The variables that the script sets to numbers only."""
        stores = self._taint.stores
        if ANY_VARIABLE in stores:
            return set()
        number = Need("integer", "")
        arithmetic = " ".join(word.text for word, _ in self._evaluated)
        numeric = {*stores, *NUMBERS, *re.findall(r"(\w+)\s*=(?!=)", arithmetic)}
        for _ in range(len(numeric)):
            unclean = {
                name
                for name in numeric
                if not all(_is_clean(word, number, numeric) for word in stores.get(name, ()))
            }
            if not unclean:
                break
            numeric -= unclean
        return numeric


def _is_clean(word: Word, need: Need, numeric: set[str]) -> bool:
    """Whether `word` is sure to give only the script's own text, checked slots and numbers."""
    text = word.text.replace(NUMBER, "0")
    if all(is_count(command) for command in word.commands if not command.piped):
        text = text.replace(UNKNOWN, "0") if not word.edited else text
    # A slot is checked where it is, but not where it is only stored.
    text = re.sub(r"\0\d+\x01", "0", text) if need.where else text
    if not need.where and re.search(r"[*?]", text):
        return False  # A stored glob gives the names of files.
    names = MARK.findall(text)
    if need.kind != "name":
        names += _IDENTIFIER.findall(MARK.sub(" ", text))
    return numeric.issuperset(names) and all(_is_clean(w, need, numeric) for w in word.defaults)
