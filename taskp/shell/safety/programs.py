"""What is known of programs: which run another program, and how they take their options."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from taskp.shell.parser.nodes import MARK, UNKNOWN, Word, mark, parameter

SHELLS = frozenset(
    {"ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "rbash", "sh", "tcsh", "zsh"}
)

# Programs that run their operands as a command: the options that take a value, and how many
# operands come before the command.
WRAPPERS = {
    "builtin": ("", 0),
    "busybox": ("", 0),
    "caffeinate": ("tw", 0),
    "chroot": ("", 1),
    "command": ("", 0),
    "doas": ("aCu", 0),
    "env": ("aCPSu", 0),
    "exec": ("a", 0),
    "flock": ("cEw", 1),
    "gtimeout": ("ks", 1),
    "ionice": ("cnp", 0),
    "nice": ("n", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "sshpass": ("dfpP", 0),
    "stdbuf": ("eio", 0),
    "sudo": ("CDghpRrTtUu", 0),
    "taskset": ("", 1),
    "time": ("fo", 0),
    "timeout": ("ks", 1),
    "xargs": ("adEIJLnPs", 0),
}

_VARIABLES = {mark("shell"): "sh", mark(parameter("", 0)): "bash"} | {
    mark(name): name
    for name in ("awk", "bash", "node", "perl", "psql", "python", "sed", "sh", "ssh", "sudo")
}
_SHORT = {
    "--chdir": "C",
    "--command": "c",
    "--group": "g",
    "--init-file": "o",
    "--interval": "n",
    "--kill-after": "k",
    "--login": "i",
    "--max-args": "n",
    "--max-procs": "P",
    "--rcfile": "o",
    "--replace": "i",
    "--shell": "s",
    "--signal": "s",
    "--split-string": "S",
    "--unset": "u",
    "--user": "u",
}


class Arguments(NamedTuple):
    """A command's leading options, each a letter and its value, and the words after them."""

    options: list[tuple[str, Word]]
    operands: Sequence[Word]

    def has(self, letters: str) -> bool:
        """Whether any of these options is given."""
        return bool(self.values(letters))

    def values(self, letters: str) -> list[Word]:
        """The values of these options."""
        return [value for letter, value in self.options if letter in letters]


def name_set(names: str) -> frozenset[str]:
    """The names in a text, split at spaces."""
    return frozenset(names.split())


def program(word: Word) -> str:
    """The program that a word names. `$SSH` is taken to contain ssh, and `$SHELL` a shell."""
    name = word.text.rpartition("/")[2]
    if name == UNKNOWN and word.commands:
        finder = [each.text for each in word.commands[0].words]
        if finder and finder[0] in ("command", "type", "which"):
            return finder[-1]
    if MARK.fullmatch(name) and word.defaults and program(word.defaults[0]) in SHELLS:
        return program(word.defaults[0])
    return _VARIABLES.get(name.lower(), name)


def arguments(words: Sequence[Word], valued: str = "", signs: str = "-") -> Arguments:
    """Split `words` as getopt does. The options in `valued` take a value.

    A cluster's slot or expansion could be any option, and is listed as the option `?`.
    """
    options: list[tuple[str, Word]] = []
    at = 0
    while at < len(words) and len(text := words[at].text) > 1 and text[0] in signs:
        word, at = words[at], at + 1
        if text == "--":
            break
        if text.startswith("--"):
            name, _, value = text.partition("=")
            text = f"-{_SHORT.get(name, '_')}{value}"
            if text[1] not in valued:
                text = text[:2]
        for index, letter in enumerate(text[1:], 2):
            if letter == "\0":
                options.append(("?", word))
                break
            if letter not in valued:
                options.append((letter, Word()))
                continue
            if text[index:] or at == len(words):
                options.append((letter, word.with_text(text[index:])))
            else:
                options.append((letter, words[at]))
                at += 1
            break
    return Arguments(options, words[at:])


def option_values(words: Sequence[Word], options: Sequence[str]) -> list[Word]:
    """The values of `options`, wherever they are among `words`."""
    values = []
    for word, following in zip(words, [*words[1:], Word()], strict=False):
        cluster = re.fullmatch(r"-[A-Za-z]{2,4}", word.text)
        if word.text in options or (cluster and f"-{word.text[-1]}" in options):
            values.append(following)
        elif option := next(filter(word.text.startswith, options), None):
            rest = word.text.removeprefix(option)
            if rest[0] == "=" or len(option) == 2:
                values.append(word.with_text(rest.removeprefix("=")))
    return values


def joined(words: Sequence[Word]) -> Word:
    """The words as one text, the way that eval, ssh and echo join them."""
    whole = Word(" ".join(word.text for word in words))
    for word in words:
        whole.defaults += word.defaults + (word.items or [])
        whole.edited += word.edited
        whole.commands += word.commands
    return whole


def unwrap(words: Sequence[Word]) -> tuple[list[tuple[str, Arguments]], Sequence[Word]]:
    """The wrappers that a command starts with, and the command that they run."""
    wrappers: list[tuple[str, Arguments]] = []
    while words and (name := program(words[0])) in WRAPPERS and len(wrappers) < 20:
        valued, skipped = WRAPPERS[name]
        given = arguments(words[1:], valued)
        if skipped:
            later = arguments(given.operands[skipped:], valued)
            given = Arguments(given.options + later.options, later.operands)
        wrappers.append((name, given))
        if name == "command" and given.has("vV"):
            return wrappers, ()
        rest = given.operands
        words = rest[next((i for i, w in enumerate(rest) if "=" not in w.text), len(rest)) :]
    return wrappers, words
