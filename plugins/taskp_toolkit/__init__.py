"""The apps of `tasak.yaml` as skills: commands, workflows, docs, MCP servers and scripts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taskp import (
    Executor,
    InputType,
    Listing,
    Scope,
    SkillSource,
    StepKind,
    Syntax,
    Workspace,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from taskp import Claim, Problem, Skill, Step
    from taskp_toolkit.levels import Toolkit

NAME = "toolkit"
"""What the source and the mode are called."""
SYNTAX = "tasak"
LIST = "tasak-list"


def toolkit_of(workspace: Workspace) -> Toolkit | None:
    """What the files say now, or None if there are none."""
    if not (files := _files(workspace)):
        return None
    from taskp_toolkit.levels import Toolkit

    return Toolkit(workspace, files)


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    yield SkillSource(name=NAME, find=_find, header=_header, order=30)


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    def step(name: str) -> Any:
        return lazy(f"taskp_toolkit.steps:{name}")

    yield Executor(name=NAME, plan=step("plan"))
    yield StepKind(
        name="cmd",
        run=step("run_command"),
        verify=step("verify_command"),
        describe=step("describe_command"),
    )
    yield StepKind(name="branch", run=step("choose_branch"), verify=step("verify_branch"))
    yield StepKind(
        name="app",
        starts_runs=True,
        run=lazy("taskp_toolkit.sequences:run_app"),
        verify=lazy("taskp_toolkit.sequences:verify_app"),
        describe=lazy("taskp_toolkit.sequences:describe_app"),
    )


@hookimpl
def taskp_input_types() -> Iterator[InputType]:
    parse = lazy("taskp_toolkit.lists:parse_list")
    yield InputType(name=LIST, parse=parse, schema={"type": "array"})


@hookimpl
def taskp_syntaxes() -> Iterator[Syntax]:
    yield Syntax(
        name=SYNTAX,
        compile=lazy("taskp_toolkit.variables:compile_texts"),
        render=lazy("taskp_toolkit.variables:render"),
    )


@hookimpl(optionalhook=True)
def taskp_mcp_servers(workspace: Workspace) -> Iterable[object]:
    if not ((toolkit := toolkit_of(workspace)) and toolkit.apps("mcp", "mcp-remote")):
        return ()
    from taskp_toolkit.servers import servers_of

    return servers_of(toolkit)


@hookimpl(optionalhook=True)
def taskp_function_folders(workspace: Workspace) -> Iterable[tuple[Scope, Path]]:
    folders = {scope: f"{scope.root}/.tasak/plugins" for scope in workspace.scopes}
    if not (present := [scope for scope in folders if os.path.isdir(folders[scope])]):
        return ()
    visible = toolkit.scopes if (toolkit := toolkit_of(workspace)) else present
    return [(scope, Path(folders[scope])) for scope in present if scope in visible]


@hookimpl
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    if not (thorough and skill.mode == NAME):
        return ()
    from taskp_toolkit.sequences import entry_problems

    return entry_problems(workspace, skill, steps)


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterable[Claim]:
    if not ((toolkit := toolkit_of(workspace)) and toolkit.apps("curated")):
        return ()
    from taskp_toolkit.sequences import listed_claims

    return dict.fromkeys(listed_claims(toolkit))


def _find(workspace: Workspace, name: str | None) -> Iterable[Listing]:
    if not (toolkit := toolkit_of(workspace)):
        return ()
    from taskp_toolkit.skills import find_apps

    return find_apps(toolkit, name)


def _header(workspace: Workspace) -> str | None:
    levels = toolkit.levels if (toolkit := toolkit_of(workspace)) else ()
    return next((level.parsed["header"] for level in levels if level.parsed["header"]), None)


def _files(workspace: Workspace) -> list[tuple[Scope, Path]]:
    """Nearest first."""
    if chosen := workspace.env.get("TASAK_CONFIG"):
        path = Path(os.path.normpath(workspace.cwd / chosen))
        holders = (scope for scope in workspace.project_scopes if path.is_relative_to(scope.root))
        return [(next(holders, workspace.global_scope), path)]
    name = workspace.env.get("TASAK_CONFIG_NAME") or "tasak.yaml"
    return [
        (scope, Path(file))
        for scope in workspace.scopes
        for file in (f"{scope.root}/.tasak/{name}", f"{scope.root}/{name}")
        if os.path.lexists(file)
    ]
