"""`sources` and `outputs`: skip a skill that is up to date."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import Problem, RunOption, Skill, SkillKey, Workspace, hookimpl

if TYPE_CHECKING:
    from taskp import Run

NAME = "incremental"
KEYS = ("sources", "outputs")


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    for name in KEYS:
        yield SkillKey(name=name, type=list[str] | str, shown=True)


@hookimpl
def taskp_commands() -> Iterator[RunOption]:
    yield RunOption(
        name="rerun", help="Run the skill and its needs even if they are up to date.", group="Steps"
    )


@hookimpl
def taskp_check_skill(workspace: Workspace, skill: Skill, thorough: bool) -> Iterable[Problem]:
    if not any(map(skill.settings.get, KEYS)):
        return ()
    from taskp_incremental.checks import problems

    return problems(workspace, skill, thorough)


@hookimpl
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    # For `is_captured`: the process of each run above, and whether its step captures.
    run.for_children[NAME] = lambda step: [
        *run.lineage.data.get(NAME, ()),
        [os.getpid(), step is not None and bool(run.steps[step].capture)],
    ]
    if not any(map(run.skill.settings.get, KEYS)):
        return ()
    from taskp_incremental.freshness import prepare_check

    return prepare_check(run)
