"""The one exception type, and the one place that formats it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Self

_CREDENTIAL = (
    r"""(?i)((?:key|token|secret|password|authorization)["']?\s*[=:]\s*["']?(?:Bearer )?)"""
    r"""[^\s"'{$]{8,}"""
)


class ExitCode(IntEnum):
    """What taskp exits with. A signal gives 128 plus its number."""

    FAILED = 1
    """A step failed, or the run was refused."""
    NOT_FOUND = 2
    """No such skill, action or flag."""
    INVALID = 3
    """A skill's file is invalid."""
    CONFIG = 4
    """The config is invalid, or the project is not trusted."""
    STOPPED = 5
    """The run waits for a person."""


class Place(NamedTuple):
    """A file, and a line in it counted from 1 (0: the file as a whole)."""

    path: str
    """The file."""
    line: int = 0
    """The line, from 1. 0 means the whole file."""

    def down(self, lines: int) -> Place:
        """The place `lines` further down."""
        return Place(self.path, self.line + lines)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Problem(NamedTuple):
    """Something wrong, where it is, and how to fix it."""

    message: str
    """What is wrong."""
    place: Place | None = None
    """Where."""
    hint: str | None = None
    """How to fix it."""
    severity: Literal["error", "warning"] = "error"
    """An error keeps the skill from running."""
    at_run: bool = False
    """A warning that every run shows, not only `taskp check`."""

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Problem:
        """A problem that went through JSON, as in the cache."""
        message, place, *rest = fields
        return cls(message, place and Place(*place), *rest)

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message

    def format(self, cwd: str = "", *, quote: bool = True) -> str:
        """The lines that a person reads. Paths under `cwd` are shown relative to it."""
        lines = [f"{self.severity}: {self.message}"]
        if self.place:
            lines.append(f"  {str(self.place).removeprefix(f'{cwd}/' if cwd else '')}")
            if quote and (source := _source_line(self.place)):
                lines.append(f"  {self.place.line} | {source}")
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


class TaskpError(Exception):
    """A failure that a user can act on. Front ends show it without a traceback."""

    status: Literal["failed", "stopped"] = "failed"
    """The status of a step or run that ends with this error."""

    def __init__(
        self,
        message: str,
        *,
        code: int = ExitCode.FAILED,
        place: Place | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        """What went wrong, in one line."""
        self.code = code
        """The exit code."""
        self.place = place
        """The file and line of the error."""
        self.hint = hint
        """How to fix it."""
        self.problems: Sequence[Problem] = (Problem(message, place, hint),)
        """Every problem that it reports; usually one."""

    @classmethod
    def of(cls, problems: Sequence[Problem], code: int = ExitCode.INVALID) -> Self:
        """One error that carries several problems, so that a user sees them all at once."""
        first = next((p for p in problems if p.severity == "error"), problems[0])
        error = cls(first.message, code=code, place=first.place, hint=first.hint)
        error.problems = problems
        return error

    def followed_by(self, later: TaskpError) -> Self:
        """A copy that also reports what went wrong afterwards, such as a failed undo."""
        from copy import copy

        both = copy(self)
        both.message = f"{self.message}; {later.message}"
        both.args = (both.message,)
        both.problems = [*self.problems, *later.problems]
        return both

    def format(self, cwd: str = "") -> str:
        """The lines that a person reads."""
        text = "\n".join(p.format(cwd) for p in self.problems if p.severity == "error")
        return text.replace("error", "stopped", 1) if self.status == "stopped" else text


def describe_error(error: BaseException) -> str:
    """Any exception as one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, TaskpError) else f"{type(error).__name__}: {text}"


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the nearest of `known`, if any is near."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(word[:200].casefold(), by_folded, n=1)
    return f'did you mean "{by_folded[near[0]]}"?' if near else None


def _source_line(place: Place) -> str:
    from itertools import islice

    if not place.line:
        return ""
    try:
        with open(place.path, encoding="utf-8-sig", errors="replace") as file:
            line = next(islice(file, place.line - 1, None), "").rstrip()[:160]
    except OSError:
        return ""
    # A key that was pasted into a file must not travel on into a CI log.
    return re.sub(_CREDENTIAL, r"\1...", line)
