"""Whether a pattern such as `git log:*` speaks of a command."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from taskp.shell import simple_command


def covers(pattern: str, command: str) -> bool:
    """Whether `command` is one simple command that the pattern allows."""
    words = simple_command(command)
    return words is not None and _matches(pattern, words)


def mentions(pattern: str, command: str) -> bool:
    """Whether any part of `command`, however it is put together, looks like the pattern."""
    if words := simple_command(command):
        parts = [words]
    else:
        parts = [re.sub(r"[\"'\\]", "", part).split() for part in re.split(r"[;&|\n()`]", command)]
    # A few words may lead up to it: `then`, `sudo`, an assignment.
    return any(_matches(pattern, part[at:], loose=True) for part in parts for at in range(4))


def _matches(pattern: str, words: Sequence[str], *, loose: bool = False) -> bool:
    try:
        wanted = shlex.split(re.sub(r":\*$", " *", pattern))
    except ValueError:
        return False
    open_ended = wanted[-1:] == ["*"]
    wanted = wanted[:-1] if open_ended else wanted
    # `scripts/*` must not be a way to `scripts/../anything`.
    climbs = any(".." in word.split("/") for word in words)
    if not wanted or (climbs and not loose and any("*" in word for word in wanted)):
        return False
    # No word contains a NUL, so with it between them none can pass for two.
    glob = "\0".join(re.sub(r"[?[]", r"[\g<0>]", word) for word in wanted)
    line = "\0".join(words)
    return fnmatchcase(line, glob) or (open_ended and fnmatchcase(line, f"{glob}\0*"))
