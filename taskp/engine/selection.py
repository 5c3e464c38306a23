"""Choosing steps with `--from` and `--only`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from taskp.errors import TaskpError, did_you_mean
from taskp.skills.plan import Step

if TYPE_CHECKING:
    from taskp.engine.context import Run

UNDO_SUFFIX = ":undo"


def step_index(steps: Sequence[Step], name: str) -> int:
    """The position of the step with this id, or this number."""
    if name.isascii() and name.isdigit() and 1 <= int(name) <= len(steps):
        return int(name) - 1
    ids = [step.id for step in steps]
    if name in ids:
        return ids.index(name)
    named = [id for id in ids if id]
    listed = f"give a number from 1 to {len(steps)}" + "".join(f", {id}" for id in named)
    raise TaskpError(f'no step "{name}"', hint=did_you_mean(name, named) or f"{listed}.")


def approved_steps(steps: Sequence[Step], names: Sequence[str]) -> set[tuple[int | None, bool]]:
    """The position of each step that `--yes-to` names, and whether it is its undo that is meant."""
    own = (name for name in names if "/" not in name)
    return {(step_index(steps, n.removesuffix(UNDO_SUFFIX)), n.endswith(UNDO_SUFFIX)) for n in own}


def selected_steps(run: Run) -> Collection[int]:
    """The steps that `--from` and `--only` leave in."""
    request = run.request
    first = step_index(run.steps, request.start_at) if request.start_at is not None else 0
    rest = range(first, len(run.steps))
    only = {step_index(run.steps, name) for name in request.only}
    if only and only.isdisjoint(rest):
        raise TaskpError("--from and --only together leave no step to run")
    return only.intersection(rest) if only else rest
