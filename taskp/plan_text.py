"""A dry run's plan, for a person and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import indent

from taskp.plan import Step
from taskp.preview import PlannedStep
from taskp.records import JSON
from taskp.running import Run
from taskp.slots import MASK


def plan_text(run: Run, steps: Sequence[PlannedStep]) -> str:
    """The inputs, what plugins add, and each step's text."""
    lines = [f"Plan for {run.skill.ref} ({run.skill.mode} mode), in {run.cwd}"]
    for spec in run.skill.inputs:
        value = run.values[spec.name]
        text = MASK if value.secret and value.text else value.text
        lines.append(_entry(spec.name, text[:200] + "..." * (len(text) > 200), " = "))
    lines += [_entry(label, text, ": ") for label, text in run.notes]
    for planned in steps:
        marks = list(_attributes(planned.step))
        marks += [f"awaits {', '.join(planned.awaits)}"] if planned.awaits else []
        marks += [planned.status] if planned.text is None else []
        lines += ["", f"{planned.number}. {planned.step.title} [{', '.join(marks)}]"]
        lines += [] if planned.text is None else [indent(planned.text.rstrip("\n"), "    ")]
    return run.secrets.mask("\n".join(lines) + "\n")


def plan_json(steps: Sequence[PlannedStep]) -> list[JSON]:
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
        }
        for planned in steps
    ]


def _entry(label: str, text: str, joint: str) -> str:
    return f"  {label}{joint}" + text.rstrip("\n").replace("\n", "\n    ")


def _attributes(step: Step) -> Iterator[str]:
    yield step.kind
    valued = {"id": step.id, "capture": step.capture, "cwd": step.cwd, "timeout": step.timeout_ms}
    yield from (
        f"{name}={value}" for name, value in (valued | {"retry": step.retry}).items() if value
    )
    flags = {"secret": step.secret, "confirm": step.confirm, "optional": step.optional}
    yield from (name for name, on in (flags | {"parallel": bool(step.lane)}).items() if on)
