"""A dry run's plan, for a person and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import NamedTuple

from taskp.durations import format_duration
from taskp.engine.context import Run
from taskp.engine.preflight import simulate
from taskp.engine.rendering import describe_step, preview_undo
from taskp.engine.result import Result
from taskp.records import JSON
from taskp.skills.plan import Step
from taskp.slots import MASK


class PlannedStep(NamedTuple):
    """One step as a dry run shows it."""

    number: int
    step: Step
    text: str | None
    """None: it will not run."""
    awaits: Sequence[str]
    """Captures that it depends on, shown as `<name>`; they may yet change what runs."""
    is_over: bool = False
    """An earlier attempt at the run dealt with it."""
    undo: str | None = None
    """The text of its undo."""

    @property
    def status(self) -> str:
        """`planned`, `skipped` or `finished`."""
        return "finished" if self.is_over else "skipped" if self.text is None else "planned"


def dry_result(run: Run) -> Result:
    """The result of a dry run, whose output is the plan."""
    steps = _planned_steps(run)
    return Result(
        run_id=run.id,
        session_id=run.session_id,
        skill=run.skill.ref,
        mode=run.skill.mode,
        status="planned",
        exit_code=0,
        output=_plan_text(run, steps),
        extra=run.extra,
        plan=_plan_json(steps),
    )


def _planned_steps(run: Run) -> list[PlannedStep]:
    """Every step, as it would run."""
    return [
        PlannedStep(
            index + 1,
            step,
            None if parts is None else describe_step(run, step, parts),
            awaits,
            index in run.results and run.results[index].status != "skipped",
            None if parts is None else _undo_text(run, step),
        )
        for index, step, parts, awaits in simulate(run)
    ]


def _undo_text(run: Run, step: Step) -> str | None:
    parts = preview_undo(run, step)
    return describe_step(run, step.undo, parts) if step.undo and parts is not None else None


def _plan_text(run: Run, steps: Sequence[PlannedStep]) -> str:
    """The inputs, what plugins add, and each step's text."""
    lines = [f"Plan for {run.skill.ref} ({run.skill.mode} mode), in {run.cwd}"]
    for spec in run.skill.inputs:
        value = run.values[spec.name]
        text = MASK if value.secret and value.text else value.text
        lines.append(_entry(spec.name, text[:200] + ("..." if len(text) > 200 else ""), " = "))
    lines += [_entry(label, text, ": ") for label, text in run.notes]
    for planned in steps:
        marks = list(_attributes(planned.step))
        marks += [f"awaits {', '.join(planned.awaits)}"] if planned.awaits else []
        marks += [planned.status] if planned.text is None else []
        lines += ["", f"{planned.number}. {planned.step.title} [{', '.join(marks)}]"]
        lines += [] if planned.text is None else [indent(planned.text.rstrip("\n"), "    ")]
        if planned.step.undo and planned.undo is not None:
            lines.append(f"  undo [{', '.join(_attributes(planned.step.undo))}]")
            lines.append(indent(planned.undo.rstrip("\n"), "    "))
    return run.secrets.mask("\n".join(lines) + "\n")


def _plan_json(steps: Sequence[PlannedStep]) -> list[JSON]:
    """The `steps` of `run --dry-run --json`."""
    return [
        {
            "step": planned.number,
            "id": planned.step.id,
            "title": planned.step.title,
            "kind": planned.step.kind,
            "status": planned.status,
            "exit_code": None,
            "text": planned.text,
            "undo": planned.undo,
            "commit": planned.step.commit,
        }
        for planned in steps
    ]


def _entry(label: str, text: str, joint: str) -> str:
    return f"  {label}{joint}" + text.rstrip("\n").replace("\n", "\n    ")


def _attributes(step: Step) -> Iterator[str]:
    yield step.kind
    timeout = step.timeout_ms and format_duration(step.timeout_ms)
    valued = {"id": step.id, "capture": step.capture, "cwd": step.cwd, "timeout": timeout}
    yield from (
        f"{name}={value}" for name, value in (valued | {"retry": step.retry}).items() if value
    )
    switches = ("secret", "renewable", "confirm", "always", "commit", "optional")
    yield from (name for name in switches if getattr(step, name))
    if step.lane:
        yield "parallel"
