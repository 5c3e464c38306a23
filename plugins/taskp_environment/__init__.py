"""Where a skill's steps start and what they inherit: `cwd`, `env` and `dotenv`."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import Problem, Skill, SkillKey, Workspace, hookimpl

if TYPE_CHECKING:
    from taskp import Launch, Run
    from taskp.process import Exit

KEYS = {"cwd": str, "env": dict[str, str], "dotenv": list[str] | str}


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    for name, annotation in KEYS.items():
        yield SkillKey(name=name, type=annotation, shown=True, merges=name == "env")


@hookimpl
def taskp_check_skill(workspace: Workspace, skill: Skill, thorough: bool) -> Iterable[Problem]:
    if skill.settings.keys().isdisjoint(KEYS):
        return ()
    from taskp_environment.settings import problems

    return problems(workspace, skill, thorough)


@hookimpl(tryfirst=True)  # Other plugins look at the directory and the environment.
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    skill = run.skill
    is_elsewhere = skill.scope.kind == "parent" and "cwd" not in skill.settings
    if is_elsewhere and run.steps and skill.mode == "template":
        from taskp_environment.settings import warn_of_directory

        run.add_stage(0, warn_of_directory(run))
    if skill.settings.keys().isdisjoint(KEYS):
        return ()
    from taskp_environment.settings import apply

    return apply(run)


@hookimpl(wrapper=True)  # Outside the sandbox's, which takes secrets out of the environment.
def taskp_launch(run: Run, launch: Launch) -> Generator[None, Exit, Exit]:
    if launch.purpose == "input" and not run.skill.settings.keys().isdisjoint(KEYS):
        from taskp_environment.settings import apply_early

        apply_early(run, launch)
    return (yield)
