"""Starts bash on a bound script."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from taskp.shell.binding import PREFIX, Script
from taskp.shell.exports import REPORT, changes, reporter
from taskp.shell.parser.escapes import quote_ansi
from taskp.shell.pipes import receiving, sending

if TYPE_CHECKING:
    from taskp.process import Exit

# Linux takes 128 KiB in one argument, and a character takes up to four bytes.
_LONGEST_ARGUMENT = 30_000
# `read` takes a system call for each byte, and `$(<file)` a fork before bash 5.2.
_LONGEST_READ = 1024
_CODE = f"{PREFIX}code"
_QUIETLY_REPORT = f"{{ {REPORT} && :; }} 2>/dev/null"
_MAY_TRAP = r"\b(?:trap|source|eval)\b|(?<![^\s;&|({])\.\s"
_MAY_EXPORT = (
    r"(?m)=|\(\(|\$\[|-v|\{\w+\}[<>]"
    # An expansion that names the command, as in `$(minikube docker-env)`, may be any of these.
    r"""|^[^\S\n]*+"?[$`]"""
    r"""|(?:[;&|(){!]|\b(?:do|then|else|if|elif|while|until|command|builtin|time))\s*+"?[$`]"""
    r"|\b(?:coproc|declare|export|for|getopts|let|mapfile|read|readarray|select|typeset|unset)\b"
)
_MAY_EXEC = (
    r"(?m)(?:^[^\S\n]*+|(?:[;&|(){]|\b(?:do|then|else|command|builtin)|=[^\s=]*+\s)\s*+)"
    r"exec\s++(?!\d*[<>])"
)
# A program that takes the shell's place leaves no EXIT trap to run. The arguments preserve `$_`.
_REPORT_AT_EXEC = (
    f"""trap '{{ [[ $BASH_COMMAND != *exec* ]] || {REPORT} "$_" || : "$_"; }} 2>/dev/null' DEBUG"""
)
_MAY_PROMPT = r"\bread\s[^\n]{0,80}-\w*p"
# stdout reaches the terminal through taskp, and a prompt on stderr would overtake it.
_PATIENT_READ = 'read() { [[ " $*" != *" -"*p* ]] || command -p sleep 0.03; builtin read "$@"; }'


class ScriptResult(NamedTuple):
    """How a script ended, and the variables that it exported, changed or unset (None)."""

    exit: Exit
    """How the process ended."""
    exports: dict[str, str | None]
    """The variables that it exported or changed. None means unset."""


def run_script(
    script: Script,
    start: Callable[[Sequence[str], Sequence[int]], Exit],
    *,
    env: Mapping[str, str],
    terminal: bool = False,
    args: Sequence[str] = (),
    strict: bool = True,
    keep_exports: bool = False,
) -> ScriptResult:
    """Run `script` with `args` as `$1`..., under `-e -o pipefail` if `strict`.

    `start` runs the command line that it is given, passing on the file descriptors.
    Its values reach bash through a pipe, never through arguments, the environment or a file.
    Exports are gathered only with `keep_exports`.
    """
    may_trap = keep_exports and bool(re.search(_MAY_TRAP, script.text))
    reports = may_trap or (keep_exports and bool(re.search(_MAY_EXPORT, script.text)))
    variables, body = list(script.variables), script.text
    if may_trap or script.secret or len(body) > _LONGEST_ARGUMENT:
        variables.append((_CODE, body))
        body = f'eval "${_CODE}"' + f"; {_QUIETLY_REPORT}" * may_trap
    listings = bytearray()
    with ExitStack() as pipes:
        fds: list[int] = []
        setup: list[str] = []
        if variables:
            data = " ".join(f"{name}={_literal(value)}" for name, value in variables).encode()
            fds.append(pipes.enter_context(sending(data)))
            setup.append(_loader(fds[-1], len(data)))
        if reports:
            fds.append(pipes.enter_context(receiving(listings)))
            setup += reporter(fds[-1]), REPORT, f"trap '{_QUIETLY_REPORT}' EXIT"
        if reports and "exec" in script.text and re.search(_MAY_EXEC, script.text):
            # -T lets functions inherit our trap, but would do the same to a script's own.
            setup += [_REPORT_AT_EXEC] if may_trap else [_REPORT_AT_EXEC, "set -T"]
        if may_trap:
            # The script's own EXIT trap would replace ours, so both ways out report as well.
            leave = f'exit() {{ {_QUIETLY_REPORT}; builtin exit "$@"; }}'
            setup.append(f"[[ -o posix ]] || {leave}")
        if terminal and re.search(_MAY_PROMPT, script.text):
            setup.append(f"[[ -o posix ]] || {_PATIENT_READ}")
        # Sharing the script's first line keeps the line numbers in bash's messages true.
        code = f"{{ {'; '.join(setup)}; }} 2>/dev/null; {body}" if setup else body
        options = ["-e", "-o", "pipefail"] if strict else []
        ended = start([bash(), "--norc", *options, "-c", "--", code, "bash", *args], fds)
    return ScriptResult(ended, changes(bytes(listings)))


@cache
def bash() -> str:
    """The bash on taskp's own PATH, which a step that exports another PATH does not change."""
    paths = (os.path.join(folder, "bash") for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((p for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), "/bin/bash")


def _literal(value: str | tuple[str, ...]) -> str:
    return quote_ansi(value) if isinstance(value, str) else f"({' '.join(map(quote_ansi, value))})"


def _loader(fd: int, size: int) -> str:
    """Code that makes the assignments waiting on `fd`, and closes it."""
    if size > _LONGEST_READ:
        # In a multibyte locale bash takes quadratic time over a long quoted word.
        load = f'LC_ALL=C command eval "$(</dev/fd/{fd})"'
    else:
        load = f'read -ru{fd} {PREFIX}data || :; eval "${PREFIX}data"'
    # An inherited `set -a` would hand the values to every program that the script starts.
    return f"{load}; exec {fd}<&-; [[ $- != *a* ]] || export -n ${{!{PREFIX}*}}"
