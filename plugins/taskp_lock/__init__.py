"""`lock`: one run at a time on this machine."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import ConfigKey, Problem, Skill, SkillKey, Workspace, hookimpl

if TYPE_CHECKING:
    from taskp import Launch, Run
    from taskp.process import Exit

NAME = "lock"


@hookimpl
def taskp_settings() -> Iterator[SkillKey | ConfigKey]:
    yield SkillKey(name=NAME, type=bool | str, shown=True)
    yield ConfigKey(
        name="lock.directory",
        type=str,
        default="/tmp",
        description="Where locks are kept. Only runs that use the same directory share locks.",
        example='"/run/lock"',
        user_only=True,
    )


@hookimpl
def taskp_check_skill(workspace: Workspace, skill: Skill) -> Iterable[Problem]:
    if not isinstance(name := skill.settings.get(NAME), str):
        return ()
    from taskp import setting_problems

    return setting_problems(workspace, skill, {NAME: name})


@hookimpl
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    is_over = run.request.progress and run.request.progress.succeeded
    if is_over or run.skill.settings.get(NAME, False) is False:
        return ()
    from taskp_lock.locks import prepare_lock

    return prepare_lock(run)


@hookimpl(wrapper=True)
def taskp_launch(run: Run, launch: Launch) -> Generator[None, Exit, Exit]:
    if NAME not in run.for_children and NAME not in run.lineage.data:
        return (yield)
    from taskp_lock.locks import lent_to

    with lent_to(run, launch):
        return (yield)
