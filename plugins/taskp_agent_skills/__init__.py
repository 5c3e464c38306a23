"""Skills in the Agent Skills format, from `.agents`, `.claude` and Claude Code's plugins."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from taskp import Listing, Result, Scope, SkillSource, StateKey, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Claim, Run
    from taskp_agent_skills.invocation import Invocation

_INVOCATION: StateKey[Invocation] = StateKey()

FOLDERS = (".agents/skills", ".claude/skills")
COMMANDS = ".claude/commands"
INSTALLED_PLUGINS = ".claude/plugins/installed_plugins.json"
KEY = "agent_skills"
"""Under it, the plugin keeps its own part of a skill's settings and of a run's state."""


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    read = lazy("taskp_agent_skills.reader:read_skill")

    def find(workspace: Workspace, name: str | None) -> Iterator[Listing]:
        for scope, folder in _folders(workspace.scopes, FOLDERS):
            from taskp_markdown.folders import list_folder

            yield from list_folder(workspace, scope, folder, name, read)
        for scope, folder in _folders(workspace.scopes, [COMMANDS]):
            from taskp_agent_skills.claude_code import list_commands

            yield from list_commands(workspace, scope, folder, name)
        has_plugins = os.path.exists(f"{workspace.home}/{INSTALLED_PLUGINS}")
        if has_plugins and workspace.global_scope in workspace.scopes:
            from taskp_agent_skills.claude_code import list_plugins

            yield from list_plugins(workspace, name)

    yield SkillSource(name=KEY, find=find, read=read, fallback=True)


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterator[Claim]:
    for scope, folder in _folders(workspace.project_scopes, (*FOLDERS, COMMANDS, ".taskp/skills")):
        from taskp_agent_skills.trust import claims_in

        yield from claims_in(workspace, scope, folder)


@hookimpl
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    if KEY not in run.skill.settings:
        return ()
    from taskp_agent_skills.invocation import Invocation

    invocation = run.state[_INVOCATION] = Invocation(run)
    run.approvers[KEY] = invocation.policy.judge
    return invocation.prepare()


@hookimpl(wrapper=True, trylast=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    if _INVOCATION in run.state:
        run.state[_INVOCATION].run_inline_commands()
    return (yield)


@hookimpl(optionalhook=True)
def taskp_agent_system_prompt(run: Run) -> Iterator[str]:
    if _INVOCATION in run.state:
        yield run.state[_INVOCATION].guidance()


def _folders(scopes: Iterable[Scope], names: Iterable[str]) -> list[tuple[Scope, Path]]:
    return [(s, s.root / n) for s in scopes for n in names if os.path.isdir(f"{s.root}/{n}")]
