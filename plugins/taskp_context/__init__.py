"""A skill's `context`: files, command output, pages and images that join its prompt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from taskp import JSON, ContextSource, Problem, Skill, SkillKey, Step, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run

_FIELDS = {"file": "path", "glob": "pattern", "command": "run", "url": "url", "image": "path"}


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="context", type=list[dict[str, str]])


@hookimpl
def taskp_context_sources() -> Iterator[ContextSource]:
    for name, field in _FIELDS.items():
        collect = lazy(f"taskp_context.sources:collect_{name}")
        yield ContextSource(name=name, fields=[field], collect=collect)


@hookimpl
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    if not skill.settings.get("context"):
        return ()
    from taskp_context.entries import context_problems

    return context_problems(workspace, skill, steps, thorough)


@hookimpl(optionalhook=True)
def taskp_agent_context(run: Run) -> Iterable[tuple[str, Callable[[], Iterable[JSON]]]]:
    if not run.skill.settings.get("context"):
        return ()
    from taskp_context.entries import collectors

    return collectors(run)
