"""A step's text, title and label, with the run's values filled in."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from taskp.engine.context import Run
from taskp.errors import TaskpError
from taskp.plugin.types import StepKind
from taskp.skills.plan import Step
from taskp.skills.template import Value, Values, compile_text
from taskp.slots import Parts, plain_text

TITLE_LIMIT = 120


def step_label(run: Run, index: int) -> str:
    """How messages name a step."""
    title = run.steps[index].title
    return f"step {index + 1} ({title})" if title else f"step {index + 1}"


def fill_title(run: Run, index: int) -> None:
    """Fill the values known so far into a step's title, if that is a template by itself."""
    if "{{" not in (written := run.plan[index].title):
        return
    with suppress(TaskpError):
        template = compile_text(run.workspace, run.skill, written, 0)
        later = {name: Value(f"<{name}>") for name in template.names}
        text = run.secrets.mask(plain_text(run.render(template, later | run.values) or []))
        run.steps[index] = replace(run.plan[index], title=" ".join(text[:TITLE_LIMIT].split()))


def render_step(run: Run, step: Step, values: Values | None = None) -> Parts | None:
    """A step's text, or None if a condition leaves it out."""
    values = run.values_for(step, values)
    if step.when and not step.when(values):
        return None
    return run.render(step.template, values)


def describe_step(run: Run, step: Step, parts: Parts) -> str:
    """A rendered step as a person reads it."""
    kind = run.workspace.plugins.one(StepKind, step.kind)
    return run.secrets.mask(kind.describe(run, step, parts) if kind.describe else plain_text(parts))
