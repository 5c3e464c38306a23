"""The functions in each scope's folders, as listings and as skills."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from taskp import (
    JSON,
    Claim,
    Input,
    Listing,
    Place,
    Problem,
    Scope,
    Skill,
    TaskpError,
    Workspace,
)
from taskp.files import read_bytes
from taskp_functions import NAME


def listings_in(
    workspace: Workspace, scope: Scope, paths: Sequence[Path], name: str | None
) -> Iterator[Listing]:
    """The functions in one scope's files, or those called `name`, and the files that are broken."""
    found: dict[str, list[tuple[Path, JSON]]] = {}
    for path in (path for path in paths if not path.name.startswith("_")):
        source = b""
        try:
            source = read_bytes(path)
            # Most runs name some other skill, and need not parse anything to know it.
            if name is None or not name.isascii() or name.encode() in source or name == path.stem:
                for called, function in _functions(workspace, path, source).items():
                    found.setdefault(called, []).append((path, function))
        except TaskpError as error:
            defined = re.findall(r"(?m)^(?:async +)?def +(\w+)", source.decode(errors="replace"))
            if name in (None, path.stem, *defined):
                yield _listing(name or path.stem, scope, path, None, error.problems)
    for called, ((path, function), *others) in found.items():
        if name in (None, called):
            problems = [
                Problem(
                    f"{called} is also a function of {other}",
                    Place(str(path), function["line"]),
                    "rename one; a name that starts with _ is not a skill.",
                )
                for other, _ in others
            ]
            yield _listing(called, scope, path, function, problems)


def claims_in(scope: Scope, paths: Sequence[Path]) -> Iterator[Claim]:
    """Each of a scope's files, private ones too, since a function can import its neighbours."""
    for path in paths:
        try:
            content = read_bytes(path).decode(errors="backslashreplace")
        except TaskpError as error:
            content = error.message
        yield Claim("Python functions", scope, path, content, blocks=False)


def _functions(workspace: Workspace, path: Path, source: bytes) -> dict[str, JSON]:
    def parse() -> JSON:
        from taskp_functions.signatures import read_functions

        return read_functions(source, path)

    key = os.fsencode(sys.version) + source
    return dict(workspace.cache.get(f"functions of {path}", key, parse))


def _listing(
    name: str, scope: Scope, path: Path, function: JSON, problems: Sequence[Problem]
) -> Listing:
    return Listing(
        name=name,
        scope=scope,
        path=path,
        load=partial(_load, name, scope, path, function, problems),
        description=function["description"].partition("\n\n")[0] if function else "",
        error=str(problems[0]) if problems else None,
    )


def _load(
    name: str, scope: Scope, path: Path, function: JSON, problems: Sequence[Problem], running: bool
) -> Skill:
    if function is None:
        return Skill(ref=name, scope=scope, path=path, mode="", problems=problems)
    return Skill(
        ref=name,
        scope=scope,
        path=path,
        mode=NAME,
        description=function["description"],
        inputs=[Input(**spec) for spec in function["inputs"]],
        arguments="text" if function["rest"] else "none",
        settings={"function": name, "rest": function["rest"]},
        lines={"function": function["line"]},
        problems=problems,
    )
