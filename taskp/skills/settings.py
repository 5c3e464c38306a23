"""Frontmatter values that may contain variables, and the settings that help shows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from taskp.errors import Problem, TaskpError
from taskp.plugin.types import SkillKey
from taskp.records import JSON
from taskp.skills.model import Skill
from taskp.skills.template import Template, Values, compile_text
from taskp.slots import MASK, Parts

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.project.workspace import Workspace


def setting_items(skill: Skill, name: str) -> dict[str, JSON]:
    """The items of a setting that is a list or a single value, by key: `sources.0`."""
    value = skill.settings.get(name, [])
    items = value if isinstance(value, list) else [value]
    return {f"{name}.{number}": item for number, item in enumerate(items)}


def setting_template(workspace: Workspace, skill: Skill, text: str, line: int) -> Template:
    """`compile_text` through the cache, for a short text that every run of the skill needs."""
    if "{" not in text:
        return Template.literal(text)
    name = f"setting at {skill.path}:{line} {text}"
    return Template(
        *workspace.cache.get(name, skill.syntax, lambda: compile_text(workspace, skill, text, line))
    )


def setting_problems(
    workspace: Workspace, skill: Skill, texts: Mapping[str, str]
) -> Iterator[Problem]:
    """The errors in these texts, given by key. They may use inputs and reserved variables."""
    inputs = [spec.name for spec in skill.inputs]
    for key, text in texts.items():
        try:
            template = setting_template(workspace, skill, text, skill.place(key).line)
            yield from template.unknown_names(inputs)
        except TaskpError as error:
            yield from error.problems


def setting_parts(run: Run, key: str, text: str, values: Values | None = None) -> Parts:
    """The text of the setting at `key`, with a slot for each value."""
    line = run.skill.place(key).line
    return run.render(setting_template(run.workspace, run.skill, text, line), values) or []


def setting_text(run: Run, key: str, text: str, values: Values | None = None) -> str:
    """The text of the setting at `key`, with its values filled in. Secrets are not masked."""
    parts = setting_parts(run, key, text, values)
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def shown_settings(workspace: Workspace, skill: Skill) -> dict[str, str]:
    """The skill's settings that help and previews list, each as one line."""
    shown = {key.name for key in workspace.plugins.all(SkillKey) if key.shown}
    return {name: _as_line(value) for name, value in skill.settings.items() if name in shown}


def _as_line(value: JSON, nested: bool = False) -> str:
    from taskp.credentials import is_secret_variable

    if isinstance(value, list):
        return ", ".join(_as_line(item, nested=True) for item in value)
    if not isinstance(value, dict):
        return str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    lines = {name: _as_line(item, nested=True) for name, item in value.items()}
    text = ", ".join(
        f"{name}={MASK if is_secret_variable(name, line) else line}" for name, line in lines.items()
    )
    return f"{{{text}}}" if nested else text
