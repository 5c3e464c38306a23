"""Template mode: a skill's fences are its steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import Executor, Place, Problem, Skill, SkillKey, StepKind, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    yield Executor(name="template", plan=lazy("taskp_template.steps:plan"))
    yield StepKind(
        name="bash",
        run=lazy("taskp_template.steps:run_bash"),
        verify=lazy("taskp_template.steps:verify_bash"),
        describe=lazy("taskp_template.steps:describe_bash"),
        review=lazy("taskp_template.steps:review_bash"),
    )
    # The work is the person's, and the engine has had it confirmed by now.
    yield StepKind(name="manual", run=lambda call: 0)


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="requires", type=list[str] | str)
    yield SkillKey(name="keep_cwd", type=bool)


@hookimpl
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    if "requires" not in run.skill.settings:
        return ()
    from taskp_template.requirements import require_programs

    return require_programs(run)


@hookimpl
def taskp_check_skill(skill: Skill, thorough: bool) -> Iterable[Problem]:
    if not (thorough and skill.mode == "template" and skill.preamble):
        return ()
    from taskp_template.lint import preamble_warnings

    return preamble_warnings(skill.preamble, Place(str(skill.path), skill.preamble_line))
