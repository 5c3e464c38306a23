"""The code that runs around a script: it loads the state, and reports changes and failures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from taskp.shell.bash import bash_version
from taskp.shell.binding import PREFIX, Script
from taskp.shell.names import NAMING_BUILTINS, script_names
from taskp.shell.parser.escapes import quote_ansi
from taskp.shell.variables import Variable

# `read` takes a system call for each byte, and `$(<file)` a fork before bash 5.2.
_LONGEST_READ = 1500
_MOST_NAMES = 150
_CODE, _END, _REPORT = f"{PREFIX}code", f"{PREFIX}end", f"{PREFIX}report"
_DONE, _LATE = f"{PREFIX}done", f"{PREFIX}late"
_MAY_TRAP = r"\b(?:trap|source|eval)\b|(?<![^\s;&|({])\.\s"
_SETTING_WORDS = NAMING_BUILTINS | {"coproc", "for", "function", "select", "wait"}
# Keywords that a program may be named after, and the commonest builtins.
_NOT_PROGRAMS = frozenset({"time", "coproc", "echo", "printf"})
_SETTING_SIGNS = ("=", "((", "()", "( )", "-v", "}<", "}>")
_MAY_DEFINE = r"\([ \t]*\)|\b(?:function|unset)\b|-f\b"
_MAY_EXEC = (
    r"(?m)(?:^[^\S\n]*+|(?:[;&|(){]|\b(?:do|then|else|command|builtin)|=[^\s=]*+\s)\s*+)"
    r"exec\s++(?!\d*[<>])"
)
_MAY_HIDE_FAILURE = r"\[\[|\(\(|(?:\b(?:done|fi|esac)|[;&\s]\})[\s\\]*+[\d&]?[<>]"
_MAY_PROMPT = r"\bread\s[^\n]{0,80}-\w*p"
# Where stdout and stderr travel apart, a prompt on stderr would overtake what came before it.
_PATIENT_READ = 'read() { [[ " $*" != *" -"*p* ]] || command -p sleep 0.03; builtin read "$@"; }'
# Bash reads these itself, so a script uses them without naming them.
_IMPLICIT = frozenset(
    {"CDPATH", "GLOBIGNORE", "HOME", "LANG", "OLDPWD", "PATH", "PS3", "PS4", "TIMEFORMAT", "TMPDIR"}
    | {"TZ", "command_not_found_handle()"}
)
# After a fatal error, bash 3.2 gives an EXIT trap the status 0, and `exit $?` there would pass
# for the script's own. A RETURN trap must not fire for this wrapper.
_GUARD_TRAPS = (
    f"{PREFIX}leave() {{ builtin set -- $?; (($1 || BASH_SUBSHELL || ${{{_DONE}-0}})) ||"
    f" {{ {_LATE}=1; return 1; }}; return $1; }}; "
    'trap() { [[ ${1-} != -- ]] || shift; case "${1:--} ${*:2} " in -*) ;;'
    ' *" EXIT "*|*" exit "*|*" 0 "*) (($# < 2)) ||'
    f""" set -- "{PREFIX}leave && :; $1" "${{@:2}}";;"""
    """ *" RETURN ") set -- "[[ \\$FUNCNAME == trap ]] || { $1"$'\\n}' "${@:2}";;"""
    ' esac; builtin trap "$@"; }'
)


class Program(NamedTuple):
    """What bash is sent, and what to expect back.

    Its report is a series of records, each a letter, then text, then the bytes 2 and 0: `S` is a
    listing of the state, `F` a command that failed, and `D` says that the script came to its end.
    """

    data: bytes
    text: str
    """The script and the carried functions that it may call."""
    lists: bool
    must_finish: bool
    """Bash may end with 0 after a fatal error, so only a `D` record means success."""
    is_plain: bool
    """It is one command, and nothing has to happen after it."""


def command(fd: int, text: str | None = None) -> str:
    """The code for `bash -c`. It is the same for every script, unless it is to hold the `text`."""
    load = f'IFS= read -rd "" -u{fd} {PREFIX}data || :; eval "${PREFIX}data"'
    rest = f'eval "${_CODE}"; {{ {_END} && :; }} 2>/dev/null' if text is None else text
    return f"{{ {load}; }} 2>/dev/null; {rest}"


def is_one_command(text: str) -> bool:
    """Whether a script is so plain that, if it fails, its one line is the command that failed."""
    return len(text) < _LONGEST_READ and set(text.strip()).isdisjoint(";&|(\n`")


def visible(text: str, state: Iterable[Variable]) -> tuple[list[Variable], str, bool]:
    """The entries that a script may use, its text with theirs, and whether it computes names."""
    entries = {each.name: each for each in state}
    found = {n: each for n, each in entries.items() if n in _IMPLICIT or n.startswith("LC_")}
    texts, waiting = [text], [text]
    while waiting:
        names = script_names(waiting.pop())
        if names.computed:
            functions = [each.value for each in entries.values() if each.kind == "function"]
            return list(entries.values()), "\n".join([text, *functions]), True
        for name in names.reads:
            if name in entries and name not in found:
                found[name] = entry = entries[name]
                texts += [entry.value] if entry.kind == "function" else []
                # Arithmetic and references follow a variable that contains another's name.
                if entry.kind == "function" or entry.value.isidentifier():
                    waiting.append(entry.value)
    return list(found.values()), "\n".join(texts), False


def compose(
    script: Script,
    fds: Sequence[int],
    *,
    env: Mapping[str, str],
    state: Iterable[Variable],
    strict: bool,
    keep_state: bool,
    keep_cwd: bool,
    may_overtake: bool,
) -> Program:
    """The program that runs `script`, read from the first of `fds` and reporting to the second."""
    inbound, out = fds
    loaded, text, computed = visible(script.text, state)
    lists = keep_state and (keep_cwd or _may_change_state(text, env))
    explains = keep_state and strict and (text != script.text or not is_one_command(text))
    may_trap = computed and bool(re.search(_MAY_TRAP, text))
    must_finish = (lists or may_trap) and bash_version() < (4, 0)
    body = script.text
    is_compound = "[[" in body or not is_one_command(body)
    if is_compound and re.search(_MAY_HIDE_FAILURE, body) and bash_version() < (5, 2):
        from taskp.shell.legacy import with_modern_errexit

        body = with_modern_errexit(body, tests=bash_version() < (4, 1))

    if strict and "$((" in body and not script_names(body).reads & {"shopt", "alias"}:
        # After an error such as `$((08))`, even `set -e` only skips the rest of the outermost
        # command. Options that change how bash reads must not be inside that command.
        body = f"{{ :; {body}\n\n}}"

    setup: list[str] = []
    report = f"{_REPORT} && :" if lists or must_finish else ""
    if report:
        listing = ":"
        if lists:
            listing = _listing(text, computed or _imports_code(text, env))
        finished = rf"[[ -z $2 || -n ${{{_LATE}-}} ]] || {{ {_DONE}=1; builtin printf 'D\2\0'; }}"
        setup.append(
            f'{_REPORT}() {{ builtin set -- $? "${{1-}}"; ((BASH_SUBSHELL)) ||'
            f' {{ {listing}; {finished if must_finish else ":"}; }} >&{out}; return "$1"; }}'
        )
    if must_finish and may_trap:
        setup.append(f"[[ -o posix ]] || {{ {_GUARD_TRAPS}; }}")
    ending = f"{_REPORT} end && :" if must_finish or (lists and may_trap) else ""
    setup.append(f"{_END}() {{ {ending or 'return'}; }}")
    if ending or (explains and "exit" in text):
        # The script's own EXIT trap would replace ours, so each way out reports as well.
        where = _failure(out, "${BASH_LINENO[0]}", "exit") if explains else ":"
        quietly = ending or 'builtin exit "$@"'
        leave = f"case ${{1:-0}} in 0) {quietly};; *) {ending or ':'}; {where};; esac"
        setup.append(
            f'[[ -o posix ]] || exit() {{ {{ {leave}; }} 2>/dev/null; builtin exit "$@"; }}'
        )
    if report and "exec" in text and re.search(_MAY_EXEC, text):
        # A program that takes the shell's place leaves no EXIT trap to run. This preserves `$_`.
        watch = f'[[ $BASH_COMMAND != *exec* ]] || {_REPORT} "" "$_" || : "$_"'
        if must_finish:
            program = '" exec "[!\\<\\>0-9]*'
            watch = (
                f'case ${{BASH_COMMAND%% *}} in exec|*=*) case " $BASH_COMMAND" in *{program})'
                f' {_REPORT} end "$_" || : "$_";; esac;; esac'
            )
        # -T lets functions inherit our trap, but would do the same to a script's own.
        setup += [_trap(watch, "DEBUG"), *(["set -T"] if not may_trap else [])]
    if lists:
        setup.append(_trap(report, "EXIT"))
    if explains:
        failed = _failure(out, "$LINENO", "$BASH_COMMAND")
        also = f"; {report}" if lists and may_trap else ""
        setup.append(_trap(f"case $-:$BASH_SUBSHELL in *e*:0) {failed}{also};; esac", "ERR"))
        # -E lets functions inherit our trap, but would do the same to a script's own.
        if re.search(_MAY_DEFINE, text) and not re.search(_MAY_TRAP.replace("trap", "ERR"), text):
            setup.append("set -E")
    if may_overtake and "read" in text and re.search(_MAY_PROMPT, text):
        setup.append(f"[[ -o posix ]] || {_PATIENT_READ}")
    is_plain = not (report or is_compound) and text == script.text
    if is_plain and "BASH_ENV" not in env:  # That file may have set a trap.
        setup += _in_place_of_the_shell(body)

    # The first line's number differs between versions of bash.
    code = f"{PREFIX}top=$LINENO; {body}" if explains else body
    values = [*script.variables, (_CODE, code)]
    bulk = [" ".join(f"{name}={_literal(value)}" for name, value in values)]
    early, late = _declarations(loaded)
    # An inherited `set -a` would hand the values to every program that the script starts.
    rest = [f"exec {inbound}<&-", f"[[ $- != *a* ]] || export -n ${{!{PREFIX}*}}", *late, *setup]
    if lists:
        rest.append(report)
    head, tail = "\n".join([*bulk, *early]), "\n".join(rest)
    data = f"{head}\n{tail}"
    if len(data) > _LONGEST_READ:
        # In a multibyte locale bash takes quadratic time over a long quoted word.
        load = f'LC_ALL=C command eval "$(</dev/fd/{inbound})"; eval "${PREFIX}rest"'
        data = f"{load}\0{head}\n{PREFIX}rest={quote_ansi(tail)}"
    return Program(data.encode(), text, lists, must_finish, is_plain)


def _in_place_of_the_shell(line: str) -> list[str]:
    """Code that makes `eval` skip the fork for a lone program, as `bash -c` does."""
    word = line.partition(" ")[0].strip()
    if not word.replace("-", "_").isidentifier() or word[0] == "-" or word in _NOT_PROGRAMS:
        return []
    # Bash hashes neither a builtin nor a function.
    is_program = f"builtin hash {word} && builtin hash -t {word} >/dev/null"
    return [f'if {is_program}; then {_CODE}="exec ${_CODE}"; fi']


def _may_change_state(text: str, env: Mapping[str, str]) -> bool:
    """Whether a script could set or unset a variable or function."""
    names = script_names(text)
    if names.computed or names.reads & _SETTING_WORDS:
        return True
    return any(sign in text for sign in _SETTING_SIGNS) or _imports_code(text, env)


def _imports_code(text: str, env: Mapping[str, str]) -> bool:
    """Whether it may call a function of the caller's, such as `module`."""
    reads = script_names(text).reads
    return "BASH_ENV" in env or any(f"BASH_FUNC_{name[:-2]}%%" in env for name in reads)


def _listing(text: str, everything: bool) -> str:
    from taskp.shell.listing import lister

    words = sorted(name for name in script_names(text).reads if name.isidentifier())
    words = [word for word in words if not word.startswith(PREFIX)]
    implied = ["REPLY", "MAPFILE"] if re.search("read|select|mapfile", text) else []
    names = None if everything or len(words) > _MOST_NAMES else [*words, *implied]
    listed = lister(names, functions=everything or bool(re.search(_MAY_DEFINE, text)))
    head = r"""builtin printf 'S%s\0' "${#FUNCNAME[@]} ${FUNCNAME[1]-}" "${PWD-}" "${OLDPWD-}" """
    return rf"{head}; {listed}; builtin printf '\2\0'"


def _failure(fd: int, line: str, failed: str) -> str:
    fields = f'"${{{PREFIX}top-}} {line} ${{BASH_LINENO[*]-}}" "${{PIPESTATUS[*]-}}" "{failed}"'
    return rf"builtin printf 'F%s\0%s\0%.400s\2\0' {fields} >&{fd} || :"


def _trap(code: str, event: str) -> str:
    return f"builtin trap {quote_ansi(f'{{ {code}; }} 2>/dev/null')} {event}"


def _declarations(state: Sequence[Variable]) -> tuple[list[str], list[str]]:
    """The code that loads the state: most in the C locale, and `LC_ALL` itself afterwards."""
    sent = [
        each
        for each in state
        if each.kind in ("array", "map", "function")
        or (each.kind == "text" and (each.attributes or not each.exported))
    ]
    if not sent:
        return [], []
    from taskp.shell.listing import declaration

    early = [declaration(each) for each in sent if each.name != "LC_ALL"]
    if any(each.kind == "function" and re.search(r"[@!+*?]\(", each.value) for each in sent):
        early.insert(0, "shopt -s extglob")  # Or bash could not even read the function.
    return early, [declaration(each) for each in sent if each.name == "LC_ALL"]


def _literal(value: str | tuple[str, ...]) -> str:
    return quote_ansi(value) if isinstance(value, str) else f"({' '.join(map(quote_ansi, value))})"
