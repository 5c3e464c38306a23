"""Each public function in `.taskp/plugins/*.py` is a skill, and a tool for agent skills."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from taskp import (
    Executor,
    Listing,
    Scope,
    SkillSource,
    StepKind,
    ToolSet,
    Workspace,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from taskp import Claim

NAME = "function"
"""What the mode, the step kind and the tool set are all called."""

FOLDERS = (".taskp/plugins", ".tasak/plugins")


def python_files(scope: Scope) -> list[Path]:
    """The Python files in a scope's folders."""
    found: list[Path] = []
    for folder in FOLDERS:
        with suppress(OSError):
            names = sorted(os.listdir(f"{scope.root}/{folder}"))
            found += [scope.root / folder / n for n in names if n.endswith(".py") and n[0] != "."]
    return found


def find_functions(workspace: Workspace, name: str | None) -> Iterator[Listing]:
    """The functions, or those of one name, nearest first."""
    for scope in workspace.scopes:
        if paths := python_files(scope):
            from taskp_functions.files import listings_in

            yield from listings_in(workspace, scope, paths, name)


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    yield SkillSource(name="functions", find=find_functions, order=35)


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    yield Executor(name=NAME, plan=lazy("taskp_functions.step:plan"))
    yield StepKind(
        name=NAME,
        run=lazy("taskp_functions.step:call_function"),
        describe=lazy("taskp_functions.step:describe"),
    )


@hookimpl
def taskp_tools() -> Iterator[ToolSet]:
    yield ToolSet(name=NAME, open=lazy("taskp_functions.toolset:open_tools"), bare=_names)


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterator[Claim]:
    for scope in workspace.project_scopes:
        if python_files(scope):
            from taskp_functions.files import claims_in

            yield from claims_in(scope)


def _names(workspace: Workspace) -> list[str]:
    return [listing.name for listing in find_functions(workspace, None)]
