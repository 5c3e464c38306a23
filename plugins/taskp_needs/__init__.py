"""`needs`: skills that run first, once for each top-level run."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import Problem, RunOption, Skill, SkillKey, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run

NAME = "needs"


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name=NAME, type=lazy("taskp_needs.schema:Needs"), shown=True)


@hookimpl
def taskp_commands() -> Iterator[RunOption]:
    yield RunOption(name="no_needs", help="Do not run the skill's needs.", group="Steps")


@hookimpl
def taskp_check_skill(workspace: Workspace, skill: Skill, thorough: bool) -> Iterable[Problem]:
    if NAME not in skill.settings:
        return ()
    from taskp_needs.entries import entry_problems

    if not thorough:
        return entry_problems(workspace, skill)
    from taskp_needs.checks import graph_problems

    return [*entry_problems(workspace, skill), *graph_problems(workspace, skill)]


@hookimpl(wrapper=True)
def taskp_prepare_run(run: Run) -> Generator[None, list[object], list[object]]:
    notes = yield  # Needs inherit what the other plugins prepare, such as a lock or a sandbox.
    request = run.request
    if not run.skill.settings.get(NAME) or request.is_need or request.undo == "only":
        return notes
    if request.options.get("no_needs"):
        from taskp_needs.left_out import leave_out_needs

        leave_out_needs(run)
        return [[(NAME, "left out by --no-needs")], *notes]
    from taskp_needs.running import prepare_needs

    return [*notes, list(prepare_needs(run))]
