"""Checking a run's scripts for values that would act as code: up front, and as each one starts."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from taskp.errors import TaskpError
from taskp.plugin.state import StateKey
from taskp.shell import bind
from taskp.shell.guard import Guard
from taskp.slots import Parts

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.launch import Launch

_PLANNED: StateKey[tuple[Guard, dict[str, str]]] = StateKey()
_LAST: StateKey[list[tuple[Parts, Sequence[str]]]] = StateKey()
_STARTED: StateKey[Guard] = StateKey()


def verify_script(
    run: Run, parts: Parts, args: Sequence[str] = (), *, after_steps: bool = False
) -> None:
    """Raise TaskpError if a value could act as code in a script that `run` will start.

    Call it before the run starts, in the order of the scripts, as from `StepKind.verify`. With
    `after_steps`, the check waits until the steps have been checked, since it runs after them.
    """
    if after_steps:
        run.state.setdefault(_LAST, []).append((parts, args))
        return
    if _PLANNED not in run.state:
        run.state[_PLANNED] = _guard(run), run.environment()
    guard, env = run.state[_PLANNED]
    bind(parts)
    guard.check(parts, args, env)


def verify_last_scripts(run: Run) -> None:
    """Check the scripts that were put off until after the steps."""
    for parts, args in run.state.pop(_LAST) or ():
        verify_script(run, parts, args)


def check_script(run: Run, parts: Parts, args: Sequence[str], launch: Launch) -> None:
    """The same for a script that is about to start, now that all captures are known."""
    if _STARTED not in run.state:
        run.state.setdefault(_STARTED, _guard(run))
    # A model's command shares no variables with the steps.
    guard = Guard() if launch.purpose == "tool" else run.state[_STARTED]
    guard.check(parts, args, launch.env)


def _guard(run: Run) -> Guard:
    """A guard that knows the steps that finished before the run was resumed."""
    guard = Guard()
    for index, result in sorted(run.results.items()) if run.request.progress else ():
        step = run.steps[index]
        if result.status == "success" and all(name in run.values for name in step.template.names):
            with suppress(TaskpError):
                guard.note(run.render(step.template) or [], run.request.arguments)
    return guard
