"""Code in other languages that a command hands to its program, as in `python -c` or `awk`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from taskp.shell.parser.nodes import Command, Word
from taskp.shell.safety.programs import arguments, program, unwrap
from taskp.shell.safety.taint import fed

_SQL = "pass it as a parameter of the query, or limit the input with `type: select`."
# Interpreters: the options whose value is code, and how to hand them a value instead.
_INTERPRETERS = {
    "clickhouse-client": ("-q --query", _SQL),
    "duckdb": ("-c", _SQL),
    "mariadb": ("-e --execute", _SQL),
    "mongosh": ("--eval", "read it from process.env."),
    "mysql": ("-e --execute", _SQL),
    "node": ("-e -p --eval --print", "pass it as an argument and read process.argv."),
    "osascript": ("-e", "pass it as an argument and read argv."),
    "perl": ("-e -E", "pass it as an argument and read @ARGV."),
    "php": ("-r", "pass it as an argument and read $argv."),
    "psql": ("-c --command", "pass it with -v name=VALUE and write :'name' in the input."),
    "python": ("-c", "pass it as an argument and read sys.argv."),
    "ruby": ("-e", "pass it as an argument and read ARGV."),
    "sqlite": ("-cmd", _SQL),
}
_AWK = ("Fvfe", 'set it in the environment and read ENVIRON["name"].')
# Programs whose first operand is code: their options with a value, and the safe way.
_FILTERS = {
    "awk": _AWK,
    "gawk": _AWK,
    "jq": ("fL", "pass it with --arg name VALUE and write $name."),
    "sed": ("ef", "use bash's own ${text//old/new}, or limit the input with `type: select`."),
}


class ForeignCode(NamedTuple):
    """The words that a program runs, what to call them, and how to hand it a value instead."""

    words: Sequence[Word]
    where: str
    hint: str


def foreign_code(command: Command) -> ForeignCode | None:
    """None unless the command's program is one that is known to take code."""
    if not (whole := unwrap(command.words)[1]):
        return None
    name, words = program(whole[0]).rstrip("0123456789."), whole[1:]
    if name in _INTERPRETERS:
        options, hint = _INTERPRETERS[name]
        code = _option_values(words, options.split())
        operands = [word for word in words if not word.text.startswith("-")]
        if name in ("sqlite", "duckdb"):
            code += operands[1:]
        is_client = hint == _SQL or name == "psql"
        if not code and (is_client or not operands or words[0].text == "-"):
            code = fed(command)
    elif name in _FILTERS:
        valued, hint = _FILTERS[name]
        given = arguments(_without_jq_variables(words), valued)
        code = given.values("e") or ([] if given.has("f") else list(given.operands[:1]))
    elif name == "printf":
        code, hint = (
            list(arguments(words, "v").operands[:1]),
            "write printf '%s' and then the value.",
        )
    else:
        return None
    return ForeignCode(code, f"the code that {name} runs", hint)


def _option_values(words: Sequence[Word], options: Sequence[str]) -> list[Word]:
    values = []
    for word, following in zip(words, [*words[1:], Word()], strict=False):
        cluster = re.fullmatch(r"-[A-Za-z]{2,4}", word.text)
        if word.text in options or (cluster and f"-{word.text[-1]}" in options):
            values.append(following)
        elif word.text.startswith(tuple(options)):
            values.append(word)
    return values


def _without_jq_variables(words: Sequence[Word]) -> list[Word]:
    options = ("--arg", "--argjson", "--rawfile", "--slurpfile")
    taken = {at + n for at, word in enumerate(words) if word.text in options for n in range(3)}
    return [word for at, word in enumerate(words) if at not in taken]
