"""Learns which variables a script exported, from bash's own listing before and after it."""

from __future__ import annotations

import os
import re

from taskp.shell.binding import PREFIX
from taskp.shell.parser.escapes import unescape_ansi

REPORT = f"{PREFIX}report"

_NOT_CARRIED = frozenset(
    {"BASHOPTS", "OLDPWD", "POSIXLY_CORRECT", "PWD", "SHELLOPTS", "SHLVL", "_"}
)
_DOUBLE = r'"((?:[^"\\]+|\\.)*+)"'
_ANSI = r"\$'((?:[^'\\]+|\\.)*+)'"


def reporter(fd: int) -> str:
    """Code that defines the function REPORT, which lists the exports on `fd` and keeps `$?`."""
    listing = f"{{ builtin export -p; builtin printf '\\0'; }} >&{fd}"
    return f'{REPORT}() {{ builtin set -- $?; ((BASH_SUBSHELL)) || {listing}; return "$1"; }}'


def changes(listings: bytes) -> dict[str, str | None]:
    """What differs between the first and the last whole listing. None stands for unset."""
    whole = listings.split(b"\0")[:-1]
    if not whole or whole[0] == whole[-1]:
        return {}
    before, after = _parse(whole[0]), _parse(whole[-1])
    return {
        name: after.get(name)
        for name in {**before, **after}
        if before.get(name) != after.get(name)
        and name not in _NOT_CARRIED
        and not name.startswith(PREFIX)
    }


def _parse(listing: bytes) -> dict[str, str]:
    # The last branch steps over an array, which bash lists but cannot export.
    entry = rf"(?:declare|export) (?:-\w+ )?(\w+)(?:={_DOUBLE}|={_ANSI}|=(?:{_DOUBLE}|[^\n])*)?\n"
    variables = {}
    for match in re.finditer(entry, os.fsdecode(listing), re.S):
        name, double, ansi = match.group(1, 2, 3)
        if double is not None:
            variables[name] = re.sub(r'\\([$`"\\])', r"\1", double)
        elif ansi is not None:
            variables[name] = os.fsdecode(os.fsencode(unescape_ansi(ansi)))
    return variables
