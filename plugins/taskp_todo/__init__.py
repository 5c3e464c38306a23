"""An agent's plan in TODO.md, its sub-agents, and skills that join every system prompt."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from taskp import Scope, SkillKey, Tool, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Claim, Run

SKILL_FOLDERS = (".taskp/skills", ".agents/skills", ".claude/skills")


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="always", type=bool)


@hookimpl
def taskp_tools() -> Iterator[Tool]:
    yield Tool(name="todo", function=lazy("taskp_todo.plan:todo"))
    yield Tool(name="delegate", function=lazy("taskp_todo.delegate:delegate"))


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterable[Claim]:
    if not _has_skills(workspace.project_scopes):
        return ()
    from taskp_todo.always import claims

    return claims(workspace)


@hookimpl(optionalhook=True)
def taskp_agent_system_prompt(run: Run) -> Iterator[str]:
    from taskp_todo.always import paragraphs

    yield from paragraphs(run)
    if _has_plan_tools(run):
        from taskp_todo.plan import GUIDE

        yield GUIDE


@hookimpl(optionalhook=True)
def taskp_agent_live_prompts(run: Run) -> Iterator[Callable[[Run], str]]:
    from taskp_todo.always import expects_plan

    if _has_plan_tools(run):
        yield lazy("taskp_todo.plan:show_plan")
    elif expects_plan(run):
        yield lazy("taskp_todo.plan:show_file")


def _has_plan_tools(run: Run) -> bool:
    from taskp_agent.tool_resolution import listed_names

    return any(name.lower() in ("todo", "delegate") for name in listed_names(run.skill))


def _has_skills(scopes: Sequence[Scope]) -> bool:
    return any(os.path.isdir(scope.root / folder) for scope in scopes for folder in SKILL_FOLDERS)
