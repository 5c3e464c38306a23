"""Checking the whole plan against the inputs before the first step runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from taskp.engine.context import Run
from taskp.engine.environment import VARIABLE_LIMIT
from taskp.engine.rendering import preview_undo, render_step, step_label
from taskp.engine.selection import selected_steps
from taskp.errors import TaskpError
from taskp.plugin.types import StepKind
from taskp.skills.plan import Step
from taskp.skills.template import Value
from taskp.slots import Parts


def verify_steps(run: Run) -> None:
    """Refuse the run now if a step that is sure to come could not run."""
    planned = list(simulate(run))
    is_large = sum(len(value.text) for value in run.values.values()) > VARIABLE_LIMIT // 4
    if is_large or run.request.start_at or run.request.only:
        from taskp.engine.availability import verify_available

        verify_available(run, [(index, step, parts) for index, step, parts, _ in planned])
    for _, step, parts, awaits in planned:
        verify = run.workspace.plugins.one(StepKind, step.kind).verify
        if verify and parts is not None and not awaits:
            verify(run, step, parts)
        # An undo that cannot run must not be found out after the damage is done.
        if step.undo and parts is not None and step.undo.template.names.keys() <= run.values.keys():
            verify = run.workspace.plugins.one(StepKind, step.undo.kind).verify
            if verify and (undo_parts := preview_undo(run, step)) is not None:
                verify(run, step.undo, undo_parts)


def simulate(run: Run) -> Iterator[tuple[int, Step, Parts | None, Sequence[str]]]:
    """Each step with its position, its text (None: it will not run) and the captures it awaits."""
    chosen = selected_steps(run)
    values = dict(run.values)
    pending = {name for name, value in values.items() if value.pending}
    left_out: dict[str, int] = {}
    made = {run.steps[index].capture for index in run.results}
    for index, step in enumerate(run.steps):
        if index in run.results or index not in chosen:
            if step.capture and step.capture not in values:
                left_out[step.capture] = index
            made.add(step.capture)
            yield index, step, None, ()
            continue
        for_undo = set(step.undo.template.names) - {step.capture} if step.undo else ()
        for name in [*step.template.names, *for_undo]:
            if name in left_out and name not in values:
                user, maker = step_label(run, index), step_label(run, left_out[name])
                raise TaskpError(
                    f"{user} needs {name} from {maker}, which is left out",
                    place=step.place,
                    hint=f"include it, or pass --set {name}=...",
                )
        if step.capture in values and step.capture not in made:
            raise TaskpError(
                f"{step.capture} is given, but {step_label(run, index)} would capture it again",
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
