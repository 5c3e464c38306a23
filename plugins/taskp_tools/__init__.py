"""The standard tools of agent mode: a shell, files, search, questions and other skills."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from taskp import Problem, Skill, SkillKey, Tool, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run

RULE_KEYS = ("allowed-tools", "disallowed-tools")


@hookimpl
def taskp_tools() -> Iterator[Tool]:
    yield Tool(name="bash", function=lazy("taskp_tools.bash:bash"))
    yield Tool(name="read", function=lazy("taskp_tools.read:read"), read_only=True)
    yield Tool(name="write", function=lazy("taskp_tools.edit:write"))
    yield Tool(name="edit", function=lazy("taskp_tools.edit:edit"))
    yield Tool(name="glob", function=lazy("taskp_tools.glob:glob"), read_only=True)
    yield Tool(name="grep", function=lazy("taskp_tools.grep:grep"), read_only=True)
    yield Tool(name="ask_user", function=lazy("taskp_tools.ask_user:ask_user"), read_only=True)
    yield Tool(
        name="taskp_run",
        function=lazy("taskp_tools.taskp_run:taskp_run"),
        prompt=lazy("taskp_tools.taskp_run:list_runnable"),
    )
    yield Tool(
        name="skill",
        function=lazy("taskp_tools.skill:skill"),
        prompt=lazy("taskp_tools.skill:list_loadable"),
        read_only=True,
    )


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    for key in RULE_KEYS:
        yield SkillKey(name=key, type=Any)


@hookimpl
def taskp_check_skill(skill: Skill) -> Iterable[Problem]:
    if not any(key in skill.settings for key in RULE_KEYS):
        return ()
    from taskp_tools.permissions import native_problems

    return native_problems(skill)


@hookimpl
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    if run.parent and run.parent.approvers:
        from taskp_sandbox.policy import is_sub_agent

        if is_sub_agent(run):
            run.approvers |= run.parent.approvers
    if not any(key in run.skill.settings for key in RULE_KEYS):
        return ()
    from taskp_tools.permissions import apply_native

    return list(apply_native(run))
