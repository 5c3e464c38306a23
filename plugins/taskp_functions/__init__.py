"""Each public function in `.taskp/plugins/*.py` is a skill, and a tool for agent skills."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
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
    hookspec,
    lazy,
)

if TYPE_CHECKING:
    from taskp import Claim

NAME = "function"
"""What the mode, the step kind and the tool set are all called."""


class FunctionHooks:
    """The hooks that this plugin adds."""

    @hookspec
    def taskp_function_folders(self, workspace: Workspace) -> Iterable[tuple[Scope, Path]]:
        """Name more folders whose Python functions are skills, each with its scope.

        Every run calls this, so import nothing unless a folder is there.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_function_folders(workspace):
            yield workspace.global_scope, workspace.home / "tools"
        ```
        """
        return ()


def python_files(workspace: Workspace) -> dict[Scope, list[Path]]:
    """The Python files of each scope that has any, nearest first."""
    more = workspace.plugins.gather("taskp_function_folders", workspace=workspace)
    found: dict[Scope, list[Path]] = {}
    for scope in workspace.scopes:
        for folder in [f"{scope.root}/.taskp/plugins", *(p for at, p in more if at == scope)]:
            with suppress(OSError):
                for name in sorted(os.listdir(folder)):
                    if name.endswith(".py") and not name.startswith("."):
                        found.setdefault(scope, []).append(Path(folder, name))
    return found


def find_functions(workspace: Workspace, name: str | None) -> Iterator[Listing]:
    """The functions, or those of one name, nearest first."""
    for scope, paths in python_files(workspace).items():
        from taskp_functions.files import listings_in

        yield from listings_in(workspace, scope, paths, name)


@hookimpl
def taskp_hookspecs() -> Iterator[object]:
    yield FunctionHooks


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
    for scope, paths in python_files(workspace).items():
        if scope.kind != "global":
            from taskp_functions.files import claims_in

            yield from claims_in(scope, paths)


def _names(workspace: Workspace) -> list[str]:
    return [listing.name for listing in find_functions(workspace, None)]
