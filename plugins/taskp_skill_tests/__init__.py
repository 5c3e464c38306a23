"""`taskp skill test`: runs a skill's test cases offline, with stubs for commands and the model.

The hooks here act only inside a case, also in a `taskp run` that one of its steps starts.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import Command, Problem, Provider, Skill, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Launch, Run

VARIABLE = "TASKP_TEST_SCRATCH"
"""Names the scratch folder of the case that a process belongs to."""


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="skill",
        help="Test skills offline.",
        group="Skills",
        command=lazy("taskp_skill_tests.command:skill"),
    )


@hookimpl
def taskp_check_skill(workspace: Workspace, skill: Skill, thorough: bool) -> Iterable[Problem]:
    if not (thorough and (skill.path.parent / "tests").is_dir()):
        return ()
    from taskp_skill_tests.cases import check_cases

    return check_cases(workspace, skill)


@hookimpl
def taskp_prepare_run(run: Run) -> None:
    if VARIABLE in run.workspace.env:
        from taskp_skill_tests.coverage import noting_coverage

        run.add_stage(0, noting_coverage(run))


@hookimpl(tryfirst=True)
def taskp_launch(run: Run, launch: Launch) -> None:
    if VARIABLE in run.workspace.env:
        from taskp_skill_tests.stubs import put_stubs_first

        put_stubs_first(run, launch)


@hookimpl(optionalhook=True, tryfirst=True)
def taskp_agent_provider(run: Run) -> Provider | None:
    if VARIABLE not in run.workspace.env:
        return None
    from taskp_skill_tests.model import provider_for

    return provider_for(run)
