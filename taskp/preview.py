"""The plan as it looks once the inputs are known: which steps will run, and with what text."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from taskp.errors import TaskpError, did_you_mean
from taskp.offers import StepKind
from taskp.plan import Step
from taskp.running import Run
from taskp.slots import Parts, plain_text
from taskp.templates import Value, Values, compile_text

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


def step_index(steps: Sequence[Step], name: str) -> int:
    """The position of the step with this id, or this number."""
    ids = [step.id for step in steps]
    if name in ids:
        return ids.index(name)
    if name.isascii() and name.isdigit() and 1 <= int(name) <= len(steps):
        return int(name) - 1
    named = [id for id in ids if id]
    listed = f"give a number from 1 to {len(steps)}" + "".join(f", {id}" for id in named)
    raise TaskpError(f'no step "{name}"', hint=did_you_mean(name, named) or f"{listed}.")


def selected_steps(run: Run) -> Collection[int]:
    """The steps that `--from` and `--only` leave in."""
    request = run.request
    first = step_index(run.steps, request.start_at) if request.start_at is not None else 0
    rest = range(first, len(run.steps))
    only = {step_index(run.steps, name) for name in request.only}
    if only and only.isdisjoint(rest):
        raise TaskpError("--from and --only together leave no step to run")
    return only.intersection(rest) if only else rest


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


def verify_steps(run: Run) -> None:
    """Refuse the run now if a step that is sure to come could not run."""
    for _, step, parts, awaits in look_ahead(run):
        verify = run.workspace.plugins.one(StepKind, step.kind).verify
        if verify and parts is not None and not awaits:
            verify(run, step, parts)


def look_ahead(run: Run) -> Iterator[tuple[int, Step, Parts | None, Sequence[str]]]:
    """Each step with its position, its text (None: it will not run) and the captures it awaits."""
    chosen = selected_steps(run)
    values = dict(run.values)
    pending: set[str] = set()
    left_out: dict[str, int] = {}
    made: set[str | None] = set()
    for index, step in enumerate(run.steps):
        if index in run.results or index not in chosen:
            if step.capture and step.capture not in values:
                left_out[step.capture] = index
            made.add(step.capture)
            yield index, step, None, ()
            continue
        for name in step.template.names:
            if name in left_out and name not in values:
                user, maker = step_label(run, index), step_label(run, left_out[name])
                raise TaskpError(
                    f"{user} needs {name} from {maker}, which is left out",
                    place=step.place,
                    hint=f"include it, or pass --set {name}=...",
                )
        if step.capture in values and step.capture not in made:
            raise TaskpError(
                f"{step.capture} is given, but {step_label(run, index)} would capture it anew",
                hint="leave that step out with --from or --only.",
            )
        made.add(step.capture)
        awaits = [name for name in step.template.names if name in pending]
        try:
            parts = render_step(run, step, values)
        except TaskpError:
            if not awaits:
                raise
            parts = None
        if parts is None and awaits:
            parts = ["(decided when it is reached)"]
        yield index, step, parts, awaits
        if step.capture and parts is not None:
            pending.add(step.capture)
            values[step.capture] = Value(f"<{step.capture}>", f"<{step.capture}>")
        elif step.capture:
            values.setdefault(step.capture, Value(""))
