"""The error for an app that cannot run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from taskp import (
    ExitCode,
    Listing,
    Problem,
    Scope,
    Skill,
    TaskpError,
)


def refusal(
    name: str, scope: Scope, path: Path, problems: Sequence[Problem], code: int = ExitCode.INVALID
) -> Listing:
    """A name that leads only to its problems."""

    def load(running: bool) -> Skill:
        if code != ExitCode.INVALID:
            raise TaskpError.of(problems, code)
        return Skill(ref=name, scope=scope, path=path, mode="", problems=problems)

    error = next(str(problem) for problem in problems if problem.severity == "error")
    return Listing(name=name, scope=scope, path=path, load=load, error=error)
