"""Stubs are small shell scripts at the front of PATH, so they answer whoever starts them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from taskp import JSON, TaskpError
from taskp_skill_tests.patterns import alternatives, listed
from taskp_skill_tests.scratch import Scratch, scratch_of

if TYPE_CHECKING:
    from taskp import Launch, Run

# The writer of `cmd | stub` would die of SIGPIPE if nobody read it. A pipe that the caller also
# contains, as in a `while read` loop, is left alone.
_DRAIN = """\
if [ -p /dev/stdin ] && [ -e /proc/$PPID/fd/0 ] && ! [ /dev/stdin -ef /proc/$PPID/fd/0 ]; then
  command -p head -c 100000000 >/dev/null
fi"""
# Every bash reads this first. -T also hands a RETURN trap on to functions, so one ends it.
_KEEP_FIRST = """\
{{ case $PATH in {front}*) ;; *) PATH={front}$PATH;; esac; \
case $BASH_COMMAND in *trap*RETURN*) set +T;; esac; }} 2>/dev/null"""
_BASH_ENV = ".bash_env"


class Call(NamedTuple):
    """One call of a stub."""

    line: str
    """The command's name and arguments, joined by spaces."""
    answered: bool
    """Whether a rule fitted."""


def put_stubs_first(run: Run, launch: Launch) -> None:
    """taskp's own PATH has them last: `requires` finds them, and taskp itself uses the real git."""
    folder, path = str(scratch_of(run.workspace).stubs), launch.env.get("PATH", os.defpath)
    if not path.startswith(f"{folder}:"):
        launch.env["PATH"] = f"{folder}:{path}"
    if os.path.exists(start := f"{folder}/{_BASH_ENV}"):
        launch.env.setdefault("BASH_ENV", start)


def write_stub(scratch: Scratch, name: str, rules: JSON) -> None:
    """Create or replace the stub of one command."""
    _write_script(scratch, name, list(_lines(scratch, name, listed(rules))))
    keep_first = _KEEP_FIRST.format(front=quote(f"{scratch.stubs}:"))
    _write_script(scratch, _BASH_ENV, ["set -T", f"trap {quote(keep_first)} DEBUG"])


def write_taskp(scratch: Scratch) -> None:
    """Make `taskp` this very taskp, with the stubs off the front of its own PATH."""
    front = quote(f"{scratch.stubs}:")
    start = f'exec {quote(sys.executable)} -P -m taskp "$@"'
    _write_script(scratch, "taskp", [f"PATH=${{PATH#{front}}}", start])
    if not os.access(scratch.stubs / "taskp", os.X_OK):
        hint = "set TMPDIR to a folder that is not mounted with noexec."
        raise TaskpError(f"stubs cannot be executed in {scratch.root}", hint=hint)


def calls_made(scratch: Scratch) -> list[Call]:
    """The calls of the current attempt, in order."""
    entries = scratch.read("calls").decode(errors="replace").split("\0")[:-1]
    return [Call(entry[1:], entry.startswith("+")) for entry in entries]


def _lines(scratch: Scratch, name: str, rules: Sequence[JSON]) -> Iterator[str]:
    def note(sign: str) -> str:
        log = quote(str(scratch.notes / "calls"))
        return f"""printf '%s\\0' {quote(sign + name)}"${{1+ }}$*" >>{log}"""

    for number, rule in enumerate(rules):
        forms = alternatives(rule.get("args", "*"))
        yield f"""case "$*" in {"|".join("*".join(map(quote, form)) for form in forms)})"""
        if "times" in rule:
            # Under `set -C` only one caller can create each file.
            ticket = quote(str(scratch.stubs / f".{name}.{os.urandom(4).hex()}.{number}."))
            yield f"for _turn in {' '.join(map(str, range(rule['times'])))}; do"
            yield f"[ ! -e {ticket}$_turn ] && (set -C; : >{ticket}$_turn) 2>/dev/null || continue"
        yield note("+")
        for stream, redirect in ("stdout", ""), ("stderr", " >&2"):
            if text := rule.get(stream):
                yield "printf '%s\\n' " + quote(text.removesuffix("\n")) + redirect
        if "run" in rule:
            yield f'bash -ec {quote(rule["run"])} {quote(name)} "$@"'
        yield f"_status={rule.get('exit', '$?' if 'run' in rule else 0)}"
        yield _DRAIN
        yield "exit $_status"
        yield "done ;; esac" if "times" in rule else ";; esac"
    yield note("-")
    yield f"""printf '%s: no rule of the stub fits: %s\\n' {quote(name)} "$*" >&2"""
    yield "exit 127"


def _write_script(scratch: Scratch, name: str, lines: Sequence[str]) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    with open(os.open(scratch.stubs / name, flags, 0o700), "w", encoding="utf-8") as file:
        file.write("\n".join(["#!/bin/sh", *lines, ""]))
