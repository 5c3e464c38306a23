"""An agent's plan in TODO.md, its sub-agents, and skills that join every system prompt."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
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
    # One object for both, so that a skill that lists both is shown the plan once.
    plan = lazy("taskp_todo.plan:show_plan")
    yield Tool(name="todo", function=lazy("taskp_todo.plan:todo"), prompt=plan)
    yield Tool(name="delegate", function=lazy("taskp_todo.delegate:delegate"), prompt=plan)


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterable[Claim]:
    if not _has_skills(workspace.project_scopes):
        return ()
    from taskp_todo.always import claims

    return claims(workspace)


@hookimpl(optionalhook=True)
def taskp_agent_system_prompt(run: Run) -> Iterator[str]:
    from taskp_agent.tool_resolution import listed_names
    from taskp_todo.always import paragraphs

    yield from paragraphs(run)
    if {"todo", "delegate"} & {name.lower() for name in listed_names(run.skill)}:
        from taskp_todo.plan import GUIDE

        yield GUIDE


def _has_skills(scopes: Sequence[Scope]) -> bool:
    return any(os.path.isdir(scope.root / folder) for scope in scopes for folder in SKILL_FOLDERS)
