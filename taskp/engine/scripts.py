"""Checking a run's scripts for values that would act as code: up front, and as each one starts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from taskp.errors import TaskpError
from taskp.plugin.state import StateKey
from taskp.shell import bind
from taskp.shell.guard import Guard, Held
from taskp.slots import INPUT_PREFIX, Parts, Slot, is_harmless

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.launch import Launch

_PLANNED: StateKey[tuple[Guard, dict[str, str]]] = StateKey()
_LAST: StateKey[list[tuple[Parts, Sequence[str]]]] = StateKey()
_STARTED: StateKey[Guard] = StateKey()
_GIVEN: StateKey[list[Held]] = StateKey()
_TOLD: StateKey[int] = StateKey()
_VERBATIM = 2
"""`Form.TEXT`, whose module a run imports only if a value is at risk."""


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
    held = run.state[_STARTED].held
    if new := held[run.state.get(_TOLD) or 0 : (end := len(held))]:
        rows = [[holder, slot.name, slot.text, slot.secret, form] for holder, slot, form in new]
        run._link.tell_children({"run": run.id, "held": rows})
        run.state[_TOLD] = end


def note_variable(run: Run, name: str, text: str, *, secret: bool) -> None:
    """Note that the variable `name` contains a value from the start."""
    if not is_harmless(text):
        slot = Slot(name, text, secret=secret, spelling=f"--set {name}")
        run.state.setdefault(_GIVEN, []).append((name, slot, _VERBATIM))


def _inherited(run: Run) -> Iterator[Held]:
    """The values that the run above has put in files and in this run's environment."""
    env, rows = {**run.workspace.env, **run.env, **run.exports}, []
    if run.parent and (guard := run.parent.state.get(_STARTED)):
        rows = [(holder, s.name, s.text, s.secret, form) for holder, s, form in guard.held]
    told = (each["held"] for each in run._link.values if each["run"] == run.parent_id)
    rows += (row for held in told for row in held)
    for name, text in run.workspace.env.items():
        # `env:` copies a value without any script.
        if name.startswith(INPUT_PREFIX) and len(text) > 1 and not is_harmless(text):
            copies = (n for n, t in env.items() if t and text in t and not n.startswith("TASKP_"))
            rows += ((copy, name, text, True, _VERBATIM) for copy in copies)
    for holder, name, text, secret, form in rows:
        if holder in env or not holder.isidentifier():
            spelling = f"the value {name} of {run.lineage.caller}"
            yield holder, Slot(name, text, secret=secret, spelling=spelling), form


def _guard(run: Run) -> Guard:
    """A guard that knows the run above, and the steps that finished before a resume."""
    guard = Guard([*(run.state.get(_GIVEN) or ()), *(_inherited(run) if run.parent_id else ())])
    for index, result in sorted(run.results.items()) if run.request.progress else ():
        step = run.steps[index]
        if result.status == "success" and all(name in run.values for name in step.template.names):
            with suppress(TaskpError):
                guard.note(run.render(step.template) or [], run.request.arguments)
    return guard
