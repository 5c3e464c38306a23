"""Skills written as `.taskp/skills/<name>/SKILL.md`, and their `{{name}}` syntax."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from taskp import Problem, Skill, SkillSource, Step, Syntax, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run

UNDECLARED = "undeclared_mode"
"""The setting of a SKILL.md outside any skills folder that does not say whose format it is in."""


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    yield SkillSource(
        name="markdown",
        find=lazy("taskp_markdown.reader:find_skills"),
        read=lazy("taskp_markdown.reader:read_skill"),
        open=lazy("taskp_markdown.paths:open_skill"),
        order=10,
    )


@hookimpl
def taskp_syntaxes() -> Iterator[Syntax]:
    yield Syntax(
        name="braces",
        compile=lazy("taskp_markdown.tokenizer:compile_braces"),
        render=lazy("taskp_markdown.braces:render"),
    )


@hookimpl
def taskp_prepare_run(run: Run) -> None:
    if UNDECLARED in run.skill.settings:
        run.approvers["markdown"] = lazy("taskp_markdown.paths:ask_first")


@hookimpl
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    if not (thorough or "#if" in f"{skill.preamble}{skill.body}{skill.settings}"):
        return ()
    from taskp_markdown.lint import comparison_problems, lint_braces

    problems = list(comparison_problems(workspace, skill, steps))
    return [*problems, *lint_braces(skill, steps)] if thorough else problems
