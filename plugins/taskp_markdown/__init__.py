"""Skills written as `.taskp/skills/<name>/SKILL.md`, and their `{{name}}` syntax."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from taskp import Problem, Skill, SkillSource, Step, Syntax, hookimpl, lazy


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    yield SkillSource(
        name="markdown",
        find=lazy("taskp_markdown.reader:find_skills"),
        read=lazy("taskp_markdown.reader:read_skill"),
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
def taskp_check_skill(skill: Skill, steps: Sequence[Step], thorough: bool) -> Iterable[Problem]:
    if not thorough:
        return ()
    from taskp_markdown.lint import lint_braces

    return lint_braces(skill, steps)
