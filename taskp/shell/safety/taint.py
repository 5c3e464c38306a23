"""Follows text through expansions, pipes, functions and files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from taskp.shell.parser.nodes import EVERYTHING, MARK, Command, Word, mark, parameter
from taskp.shell.safety.graph import FILE, Edge, Form, Graph
from taskp.shell.safety.programs import joined, name_set, program, unwrap

FILE_NAMES = "the name of a file"
COUNTERS = frozenset({"cksum", "md5", "md5sum", "nproc", "sha1sum", "sha256sum", "shasum", "wc"})
# Programs that print neither their arguments nor their input, or that quote what they print.
_OPAQUE = COUNTERS | name_set(
    ": [ cd false mkdir rm sleep test touch true curl wget mysqldump pg_dump pg_dumpall "
    "pg_restore brew conda direnv docker-machine fnm keychain minikube mise opam pyenv rbenv "
    "ssh-agent"
)
# Programs whose operands are files, which they print in some form.
_READERS = name_set("cat gunzip gzip head sort tac tail uniq xz zcat zstd")
# Programs that print their arguments in some form.
_EDITORS = name_set(
    "awk basename cut date dirname expr gawk jq mktemp readlink realpath sed seq tr xargs yes yq"
)
_LISTERS = name_set("declare export set typeset")
_CONVERSION = re.compile(r"%(?:%|[-+ #0-9.*]*([a-zA-Z(]))")
_GETENV = re.compile(r"""(?i)env(?:iron)?(?:\.get)?[.\[({]["']?([A-Za-z_]\w*)""")
_LONGEST_CHAIN = 4


class Taint:
    """Adds to a graph the flows into words, and out of commands."""

    def __init__(self, graph: Graph, slots: Sequence[tuple[str, bool]]) -> None:
        self.graph = graph
        self.split_slots = {number for number, (_, splits) in enumerate(slots) if splits}
        """The slots that may be several words."""
        self.arguments: dict[str, list[Word]] = {}
        """What the parameters of functions are given."""
        self.scripts: list[tuple[str, str]] = []
        """Texts of the script's own that would expand something if run, and where they go."""
        self._names = {str(number): name for number, (name, _) in enumerate(slots)}
        self.stores: dict[str, list[Word]] = {}
        self.functions: set[str] = set()
        self.unquoted: frozenset[str] = frozenset()
        """Labels whose quotes the shell that is being read has already removed."""
        self._nodes: dict[int, tuple[object, str]] = {}
        self._followed: set[str] = set()
        self._waiting: list[tuple[Command, str]] = []

    def flow(self, word: Word, target: str, keeps: Form = Form.QUOTED) -> None:
        """Note that the text of `word` ends up in `target`."""
        text = self.labelled(word) if "\0" in word.text else word.text
        if keeps >= Form.TEXT and ("$" in text or "((" in text):
            self.scripts.append((text, target))
        within = "" if MARK.fullmatch(text) else text
        for label in set(MARK.findall(text)):
            limit = min(keeps, Form.TEXT) if label in self.unquoted else keeps
            self.graph.link(label, Edge(target, limit, within=within))
        for item in word.items or ():
            self.flow(item, target, keeps)

    def labelled(self, word: Word) -> str:
        """The text of `word`, with a node's label in the marks of its substitutions."""
        if not (word.defaults or word.edited or word.commands):
            return word.text
        node = self.graph.node()
        for default in word.defaults:
            self.flow(default, node, Form.TEXT)
        for variable in word.edited:
            self.flow(Word(variable), node, Form.PART)
        self.graph.link(self.output([c for c in word.commands if not c.piped]), Edge(node))
        if "\0\1" in word.text:
            return word.text.replace("\0\1", mark(node))
        return re.sub(r"\0[^\W\d]\w*\x01", lambda found: found[0] + mark(node), word.text)

    def node(self, word: Word, keeps: Form = Form.QUOTED) -> str:
        """A node that contains the text of `word`."""
        self.flow(word, node := self.graph.node(), keeps)
        return node

    def input(self, command: Command) -> str:
        """A node that contains what `command` can read."""
        if not (command.stdin or command.feeders):
            return parameter(command.scope, "input")
        source = command.stdin or command.feeders
        # The commands of a group share one input, and so one node.
        if id(source) not in self._nodes:
            self._nodes[id(source)] = source, (node := self.graph.node())
            for word in command.stdin:
                self.flow(word, node)
            self.graph.link(self.output(command.feeders), Edge(node))
        return self._nodes[id(source)][1]

    def output(self, commands: Sequence[Command]) -> str:
        """A node that contains what `commands` print, once `finish` has been called."""
        node = self.graph.node()
        self._waiting += ((command, node) for command in commands)
        return node

    def printed(self, command: Command) -> str:
        """The node of the output of `command`, for further flows into it."""
        if id(command) not in self._nodes:
            self._nodes[id(command)] = command, self.graph.node()
        return self._nodes[id(command)][1]

    def finish(self) -> None:
        """Add the flows into each `output`. A long pipeline would overflow a recursive walk."""
        while self._waiting:
            command, target = self._waiting.pop()
            self.graph.link(node := self.printed(command), Edge(target))
            if node not in self._followed:
                self._followed.add(node)
                self._prints(command, node)

    def files(self, word: Word, depth: int = 0) -> Iterator[str]:
        """The nodes of the files that `word` may name. Only `folder/*` tells folders apart."""
        *folders, name = word.text.split("/")
        if not name or word.text.startswith(("/dev/", "-")) or word.source[1:2] == "(":
            return
        if folders and re.fullmatch(r"[\w-][\w.-]*", folders[-1]):
            yield f"{FILE}{folders[-1]}/{MARK.sub('*', name) if '*' in name else self._spelt(name)}"
            if name == "*":
                return
        is_telling = "\0" not in name or re.search(r"\w", MARK.sub("", name))
        yield FILE + (MARK.sub("*", name) if is_telling else self._spelt(name))
        if (whole := MARK.fullmatch(name)) and depth < _LONGEST_CHAIN:
            for stored in (self.stores.get(whole[1]) or self.arguments.get(whole[1], []))[:8]:
                yield from self.files(stored, depth + 1)

    def _spelt(self, name: str) -> str:
        return MARK.sub(lambda found: f"${self._names.get(found[1], found[1])}", name)

    def read(self, word: Word, target: str, keeps: Form = Form.QUOTED) -> None:
        """Note that the contents of the file that `word` names end up in `target`."""
        if word.source.startswith("<("):
            self.flow(word, target, keeps)
        for file in self.files(word):
            self.graph.link(file, Edge(target, keeps))

    def formatted(self, words: Sequence[Word], target: str) -> None:
        """Note that what printf makes of `words` ends up in `target`."""
        if not words:
            return
        template, rest = words[0], list(words[1:])
        letters = [letter for letter in _CONVERSION.findall(template.text) if letter]
        if "\0" in template.text or not letters or "*" in template.text:
            self.flow(joined(words), target, Form.TEXT)
            return
        for start in range(0, len(rest), len(letters)):
            fills = iter([*map(self._converted, letters, rest[start:]), *[""] * len(letters)])
            text = _CONVERSION.sub(lambda m, f=fills: next(f) if m[1] else "%", template.text)  # type: ignore[misc]
            self.flow(Word(text.replace("\\n", "\n")), target)

    def _converted(self, letter: str, word: Word) -> str:
        if letter == "s":
            return self.labelled(word)
        if letter not in "bq":
            return "0"
        node = self.graph.node()
        self.graph.link(self.node(word), Edge(node, Form.PART, quotes=letter == "q"))
        return mark(node)

    def _prints(self, command: Command, node: str) -> None:
        wrappers, words = unwrap(command.words)
        name, given = (program(words[0]), words[1:]) if words else ("", ())
        operands = [word for word in given if not word.text.startswith("-")]
        if name in self.functions:
            self.graph.link(parameter(name, "output"), Edge(node))
        elif any(wrapper == "xargs" for wrapper, _ in wrappers):
            self.flow(joined(given), node, Form.PART)
            self.graph.link(self.input(command), Edge(node, Form.PART))
        elif name == "echo":
            has_options = bool(given) and given[0].text.startswith("-")
            self.flow(joined(given), node, Form.TEXT if has_options else Form.QUOTED)
        elif name == "printf":
            self.formatted([word for word in given if word.text != "--"], node)
        elif not (name in _OPAQUE or is_count(command)):
            lists = name in _LISTERS and (not given or given[0].text == "-p")
            if lists or name in ("envsubst", "printenv") or (not words and "env" in dict(wrappers)):
                self.graph.link(EVERYTHING, Edge(node, Form.AMBIENT))
            if name in ("find", "ls"):
                self.graph.link(FILE_NAMES, Edge(node))
            named = [word.text for word in operands] if lists or name == "printenv" else []
            for variable in named + _GETENV.findall(joined(given).text):
                self.graph.link(variable, Edge(node, Form.POSSIBLE))
            if name not in _READERS and name != "tee":
                self.flow(joined(given), node, Form.PART if name in _EDITORS else Form.POSSIBLE)
            is_known = name in _READERS or name in _EDITORS or name == "grep"
            keeps = Form.QUOTED if name in ("cat", "tee", "") else Form.PART
            for word in operands:
                self.read(word, node, keeps if is_known else Form.POSSIBLE)
            # With no input of its own, a command that has operands may well read none.
            is_own = (command.stdin or command.feeders) and not command.shares_input
            if is_own or (is_known and not operands) or name == "tee":
                self.graph.link(self.input(command), Edge(node, keeps))
            elif words and name != "cat":
                self.graph.link(self.input(command), Edge(node, Form.POSSIBLE))
            elif any(word.text == "-" for word in given):
                self.graph.link(self.input(command), Edge(node, keeps))


def is_count(command: Command) -> bool:
    """Whether `command` prints only a number or a digest."""
    _, words = unwrap(command.words)
    name, given = program(words[0]) if words else "", [word.text for word in words[1:]]
    if name == "date":
        return given == ["+%s"]
    return name in COUNTERS or (name == "grep" and "-c" in given)
