"""Workflow commands. They go to stderr, so that stdout stays the steps' own."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from taskp import JSON, Problem, Workspace
from taskp.cli import harmless, write_error

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def send(command: str, text: str = "", **properties: JSON) -> None:
    """Write one command. No text can end it or start another."""
    pairs = (
        f"{key}={str(value).translate(_PROPERTY)}" for key, value in properties.items() if value
    )
    head = f"{command} {','.join(pairs)}".rstrip()
    write_error(f"::{head}::{harmless(text).translate(_DATA)}\n".encode(errors="replace"))


def annotate(workspace: Workspace, problems: Sequence[Problem]) -> None:
    """Attach each problem to its line, if that is in the checkout."""
    checkout = Path(workspace.env.get("GITHUB_WORKSPACE") or workspace.project_root).resolve()
    for problem in problems:
        where = {}
        if problem.place and (path := Path(problem.place.path)).is_relative_to(checkout):
            where = {"file": path.relative_to(checkout), "line": problem.place.line}
        send(problem.severity, "\n".join(filter(None, [problem.message, problem.hint])), **where)
