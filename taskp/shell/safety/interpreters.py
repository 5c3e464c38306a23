"""Code that a command hands to a program other than bash, as in `python -c` or `git rebase -x`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from taskp.shell.parser.nodes import MARK, Need, Word
from taskp.shell.safety.programs import arguments, joined, option_values

_SQL = "pass it as a parameter of the query, or limit the input with `type: select`."
_ARGUMENT = "pass it as an argument or in an environment variable."
# Interpreters: the options whose value is code, and how to hand them a value instead.
_INTERPRETERS = {
    "Rscript": ("-e", _ARGUMENT),
    "bun": ("-e -p --eval --print", "pass it as an argument and read process.argv."),
    "clickhouse-client": ("-q --query", _SQL),
    "duckdb": ("-c", _SQL),
    "expect": ("-c", _ARGUMENT),
    "lua": ("-e", _ARGUMENT),
    "mariadb": ("-e --execute", _SQL),
    "mongosh": ("--eval", "read it from process.env."),
    "mysql": ("-e --execute", _SQL),
    "node": ("-e -p --eval --print", "pass it as an argument and read process.argv."),
    "osascript": ("-e", "pass it as an argument and read argv."),
    "perl": ("-e -E", "pass it as an argument and read @ARGV."),
    "php": ("-r", "pass it as an argument and read $argv."),
    "psql": ("-c --command", "pass it with -v name=VALUE and write :'name' in the input."),
    "pwsh": ("-c -Command", _ARGUMENT),
    "python": ("-c", "pass it as an argument and read sys.argv, or use a `python run` step."),
    "ruby": ("-e", "pass it as an argument and read ARGV."),
    "sqlite": ("-cmd", _SQL),
    "tclsh": ("", _ARGUMENT),
}
_AWK = ("Fvfe", 'set it in the environment and read ENVIRON["name"].')
# Programs whose first operand is code: their options with a value, and the safe way.
_FILTERS = {
    "awk": _AWK,
    "gawk": _AWK,
    "jq": ("fL", "pass it with --arg name VALUE and write $name."),
    "mawk": _AWK,
    "sed": ("ef", "use bash's own ${text//old/new}, or limit the input with `type: select`."),
}
# Programs that give a shell the value of an option.
SHELL_OPTIONS = {
    "bind": "-x",
    "compgen": "-C -W",
    "complete": "-C -W",
    "nix-shell": "--command --run",
    "npx": "-c --call",
    "rsync": "-e --rsh --rsync-path",
    "runuser": "-c --command",
    "script": "-c --command",
    "sg": "-c",
    "split": "--filter",
    "su": "-c --command",
    "tar": "-I --checkpoint-action --to-command --use-compress-program",
}
_GIT_OPTIONS = r"--(?:exec|extcmd|(?:upload|receive)-pack|(?:env|tree|index|msg|commit)-filter)"
_GIT_KEY = (
    r"(?i)(?:alias|pager)\.|[^=]*\0|[^=]*(?:askpass|clean|cmd|command|driver|editor|external"
    r"|fsmonitor|helper|pager|process|program|smudge|textconv)(?:=|$)"
)
_CODE_OPTION = r"--(?:[a-z-]+-)?(?:cmd|command|eval|exec)"
_STRINGS = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|(?:#|--|//).*""")
_SUBSTITUTION = re.compile(r"(?:^|[;\n{])\s*s([^\w\s\\\0])(?:(?:(?!\1)[^\\\n]|\\.)*\1){2}")


class ForeignCode(NamedTuple):
    """The code that an interpreter gets: as words, from files or from its input."""

    need: Need
    words: Sequence[Word]
    files: Sequence[Word] = ()
    reads_input: bool = False


def is_interpreter(name: str) -> bool:
    """Whether the program `name` takes code in an option."""
    return name.rstrip("0123456789.") in _INTERPRETERS


def is_filter(name: str) -> bool:
    """Whether the program `name` takes code as its first operand."""
    return name in _FILTERS


def foreign_code(name: str, words: Sequence[Word]) -> ForeignCode | None:
    """None unless the program `name` is one that is known to take code."""
    name = name.rstrip("0123456789.")
    where = f"the code that {name} runs"
    if name in _INTERPRETERS:
        options, hint = _INTERPRETERS[name]
        operands = [word for word in words if not word.text.startswith("-")]
        is_client = hint == _SQL or name == "psql"
        if not is_client and words and operands[:1] == [words[0]]:
            words = words[:1]  # The rest are the arguments of a script.
        code = option_values(words, options.split())
        if name in ("sqlite", "duckdb"):
            code += operands[1:]
        files = option_values(words, ["-f", "--file"]) if is_client else operands[:1]
        reads_input = not (code or files) or (not is_client and words[0].text == "-")
        return ForeignCode(Need("foreign", where, hint), code, () if code else files, reads_input)
    if name in _FILTERS:
        valued, hint = _FILTERS[name]
        given = arguments(_without_jq_variables(words), valued)
        code = option_values(words, ["-e", "--expression"]) if name == "sed" else given.values("e")
        if name == "jq" or not (code or given.has("f")):
            # BSD sed takes the suffix of -i, often empty, as a word of its own.
            code = [] if given.has("f") else [word for word in given.operands if word.text][:1]
        return ForeignCode(Need("foreign", where, hint), code, given.values("f"))
    if name == "printf":
        need = Need("format", where, "write printf '%s' and then the value.")
        return ForeignCode(need, arguments(words, "v").operands[:1])
    return None


def foreign_needs(text: str, need: Need) -> Iterator[tuple[str, Need]]:
    """Each mark in the code `text`, and what passes there: more inside a string than outside."""
    is_sed = need.where.endswith(" sed runs")
    literals = (_SUBSTITUTION if is_sed else _STRINGS).finditer(text)
    at = 0
    for literal in literals if need.kind == "foreign" else ():
        if is_sed or literal[0][0] in "'\"":
            yield from ((found[0], need) for found in MARK.finditer(text, at, literal.start()))
            inside = need._replace(kind="literal", delimiter=literal[1] if is_sed else "")
            yield from ((found[0], inside) for found in MARK.finditer(literal[0]))
            at = literal.end()
    yield from ((found[0], need) for found in MARK.finditer(text, at))


def shell_code(name: str, words: Sequence[Word]) -> Iterator[tuple[Word, str]]:
    """The words that the program `name` hands to a shell, and what to call each place."""
    if name == "npx":
        words = words[: len(words) - len(arguments(words, "cp").operands)]
    for option in SHELL_OPTIONS.get(name, "").split():
        yield from ((word, f"{name} {option}") for word in option_values(words, [option]))
    if name == "tmux":
        yield from ((word, name) for word in words if " " in word.text)
    if name != "git":
        return
    given = arguments(words, "Cc")
    action, *rest = [word.text for word in given.operands] or [""]
    settings = given.values("c")
    if action == "config":
        pairs = pairwise(word for word in given.operands[1:] if not word.text.startswith("-"))
        settings += (value.with_text(f"{key.text}={value.text}") for key, value in pairs)
    for word in settings:
        if re.match(_GIT_KEY, word.text):
            yield (
                word.with_text(word.text.partition("=")[2] or word.text),
                "a command that git runs",
            )
    options = re.findall(_GIT_OPTIONS, " ".join(rest))
    code = option_values(words, [*options, "-x"] if action in ("rebase", "difftool") else options)
    if action == "submodule" and "foreach" in rest:
        code.append(joined(given.operands[rest.index("foreach") + 2 :]))
    yield from ((word, "a command that git runs") for word in code)


def doubtful_code(name: str, words: Sequence[Word]) -> Iterator[tuple[Word, str]]:
    """The words that an unknown program may hand to a shell, going by the names of its options."""
    texts = (word.text.partition("=")[0] for word in words)
    options = [text for text in texts if re.fullmatch(_CODE_OPTION, text)]
    if "\0" in name:
        options.append("-c")
    for option in dict.fromkeys(options):
        yield from ((word, f"the option {option}") for word in option_values(words, [option]))
    if name in ("make", "gmake"):
        yield from ((word, "a variable of make") for word in words if "=" in word.text)


def _without_jq_variables(words: Sequence[Word]) -> list[Word]:
    options = ("--arg", "--argjson", "--rawfile", "--slurpfile")
    taken = {at + n for at, word in enumerate(words) if word.text in options for n in range(3)}
    return [word for at, word in enumerate(words) if at not in taken]
