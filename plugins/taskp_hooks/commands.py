"""A skill's hooks and the global ones as templates, and what can be wrong with them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from taskp import (
    JSON,
    Place,
    Problem,
    Skill,
    Step,
    Template,
    Workspace,
    compile_text,
    variable_names,
)

PHASES = ("before", "after", "on_failure")


class Hook(NamedTuple):
    """One command."""

    phase: str
    template: Template
    place: Place | None
    """None for a global hook."""


def skill_hooks(workspace: Workspace, skill: Skill) -> Iterator[Hook]:
    """The hooks in a skill's frontmatter, in the order in which they run."""
    for phase in PHASES:
        for number, text in enumerate(_listed(skill.settings.get("hooks", {}).get(phase, ()))):
            place = skill.place(f"hooks.{phase}.{number}")
            yield Hook(phase, compile_text(workspace, skill, text, place.line), place)


def global_hooks(workspace: Workspace, phase: str) -> list[Hook]:
    """The hooks in config.toml. They take no variables."""
    texts = _listed(workspace.config[f"hooks.{phase}"])
    return [Hook(phase, Template.literal(text), None) for text in texts]


def hook_problems(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterator[Problem]:
    """Unknown variables, and when `thorough` what may surprise in the commands."""
    for hook in skill_hooks(workspace, skill):
        yield from hook.template.unknown_names(
            variable_names(skill, () if hook.phase == "before" else steps)
        )
        if thorough and hook.place:
            from taskp.shell import review

            for parts in hook.template.samples(workspace):
                yield from review(parts, hook.place)


def _listed(commands: JSON) -> Sequence[str]:
    return [commands] if isinstance(commands, str) else list(commands)
