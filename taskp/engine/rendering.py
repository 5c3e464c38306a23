"""A step's text, title and label, with the run's values filled in."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from taskp.errors import TaskpError
from taskp.plugin.types import StepKind
from taskp.skills.plan import Step
from taskp.skills.template import Value, Values, compile_text
from taskp.slots import Parts, plain_text

if TYPE_CHECKING:
    from taskp.engine.context import Run

TITLE_LIMIT = 120
_BLOCK_TAG = r"(?:\{\{\s*(?:[#/]|else\b)[^{}]*\}\}|\{%[^{}]*%\})\n?"


def step_label(run: Run, index: int) -> str:
    """How messages name a step."""
    title = run.steps[index].title
    step = f"{'the undo of ' if run.undoing else ''}step {index + 1}"
    return f"{step} ({title})" if title else step


def fill_title(run: Run, index: int) -> None:
    """Fill the values known so far into a step's title, if that is a template by itself."""
    if "{{" in (written := run.plan[index].title) and (text := _fill(run, written)) is not None:
        run.steps[index] = replace(run.plan[index], title=" ".join(text[:TITLE_LIMIT].split()))


def fill_prose(run: Run, step: Step) -> str:
    """The Markdown above a step, with values. A condition around the step may open in it."""
    if "{" not in step.prose:
        return step.prose
    bare = re.sub(_BLOCK_TAG, "", step.prose)
    filled = (_fill(run, written) for written in (step.prose, bare))
    return next((text for text in filled if text is not None), bare).strip()


def _fill(run: Run, written: str) -> str | None:
    """A text with the values known so far, or None if it is not a template by itself."""
    try:
        template = compile_text(run.workspace, run.skill, written, 0)
        later = {name: run.values.get(name, Value(f"<{name}>")) for name in template.names}
        return run.secrets.mask(plain_text(run.render(template, later) or []))
    except TaskpError:
        return None


def render_step(run: Run, step: Step, values: Values | None = None) -> Parts | None:
    """A step's text, or None if a condition leaves it out."""
    values = run.values_for(step, values)
    if step.when and not step.when(values):
        return None
    return run.render(step.template, values)


def preview_undo(run: Run, step: Step) -> Parts | None:
    """The text of a step's undo, if it has one. A capture that is still to come is `<name>`."""
    if not step.undo:
        return None
    later = [name for name in step.undo.template.names if name not in run.values]
    values = run.values | {name: Value(f"<{name}>", f"<{name}>") for name in later}
    try:
        return render_step(run, step.undo, values)
    except TaskpError:
        if not later:
            raise
        return ["(decided when it is reached)"]


def describe_step(run: Run, step: Step, parts: Parts) -> str:
    """A rendered step as a person reads it."""
    kind = run.workspace.plugins.one(StepKind, step.kind)
    return run.secrets.mask(kind.describe(run, step, parts) if kind.describe else plain_text(parts))
