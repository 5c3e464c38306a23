"""Running a plan: which steps wait for which, and what a failure does to the rest."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from taskp.engine.context import Run
from taskp.engine.rendering import fill_title
from taskp.engine.result import StepResult
from taskp.engine.retry import is_final
from taskp.engine.scheduler import schedule
from taskp.engine.selection import selected_steps
from taskp.engine.step_runner import run_step, skipped_result
from taskp.errors import TaskpError
from taskp.events import StepFinished
from taskp.frontend import RefusedError
from taskp.plugin.state import StateKey
from taskp.skills.plan import Step
from taskp.skills.template import Value

if TYPE_CHECKING:
    from concurrent.futures import Future

    from taskp.shell.variables import Variable

SECRET_CAPTURES: StateKey[dict[int, Value]] = StateKey()
"""What each `secret` step captured in this attempt, which its result leaves out."""
JOINED: StateKey[dict[int, list[Variable]]] = StateKey()
"""The variables that several parallel steps changed, by the last of those steps."""


def run_steps(run: Run) -> None:
    """Run what is left of the plan. The outcome is in `run.results` and `run.error`."""
    chosen = selected_steps(run)
    after = dependencies(run.steps)
    failures: list[TaskpError] = []
    parallel: list[int] = []
    # A finished step's results return in its turn, so an earlier step that runs again sees what
    # it saw the first time.
    restored = dict(sorted(run.results.items()))
    if restored:
        run.variables = run.variables.replay(())

    def carry_out(index: int) -> None:
        fill_title(run, index)
        step = run.steps[index]
        is_blocked = any(run.results[at].status == "failed" for at in step.needs)
        is_due = index in chosen and not is_blocked
        result = run_step(run, index) if is_due else skipped_result(run, index)
        run.results[index] = result
        if step.capture and step.secret and result.status == "success":
            run.state.setdefault(SECRET_CAPTURES, {})[index] = run.values[step.capture]
        # Only the author can allow an empty capture: `rm -rf build/{{v}}` must not get one
        # from a failure, or from --from.
        may_be_empty = index in chosen and (result.status == "skipped" or step.optional)
        if step.capture and may_be_empty and step.capture not in run.values:
            run.set_value(step.capture, Value(""))
        run.emit(StepFinished(run, result))
        if error := result.error:
            final = is_final(error) or result.status == "cancelled"
            if not final and run.request.progress and index in run.request.progress.repeated:
                # Its work is done. That a vault is down now is no reason to undo the run.
                run.stop(RefusedError(error.message, place=error.place, hint=error.hint))
            elif step.optional and not final:
                run.notify(f"{error.message}; continuing", "warning")
            elif run.request.force and not final:
                failures.append(error)
                run.values.pop(step.capture or "", None)  # An earlier step's is not what is meant.
            else:
                run.stop(error)

    def join_parallel() -> None:
        """What parallel steps set takes effect when all have ended, in the order of the plan."""
        ended = [run.results[index] for index in sorted(parallel) if index in run.results]
        changes = [change for done in ended for change in done.changes]
        if len({change.name for change in changes}) < len(changes):
            from taskp.engine.joining import resolve_conflicts

            joined = list(resolve_conflicts(run, ended))
            run.state.setdefault(JOINED, {})[ended[-1].index] = joined
            changes += joined
        run.variables.apply(changes)
        parallel.clear()

    with ExitStack() as stack:
        if owner := _standby_owner(run):
            from taskp.engine.standby import Standby

            run.standby = owner.standby = owner.standby or Standby(owner)
        if run.standby and not run.parent:
            stack.callback(run.standby.close)
        if any(step.lane for step in run.steps):
            from concurrent.futures import ThreadPoolExecutor

            threads = stack.enter_context(ThreadPoolExecutor(len(run.steps)))

        def start(index: int) -> Future[None] | None:
            if is_parallel := bool(run.steps[index].label):
                parallel.append(index)
            elif parallel:
                join_parallel()
            if index in restored:
                done = restored.pop(index)
                restore_step(run, replace(done, changes=()) if is_parallel else done)
                return None
            if run.request.undo == "only" and not (run.request.only and index in chosen):
                return None
            if run.steps[index].lane:
                return threads.submit(carry_out, index)
            carry_out(index)
            return None

        for _, future in schedule(
            range(len(run.steps)),
            start,
            after=after.__getitem__,
            halted=lambda: run.error or run.cancel.is_set,
        ):
            future.result()
    join_parallel()
    for done in restored.values():
        restore_step(run, done)
    if failures:
        run.stop(failures[0])


def _standby_owner(run: Run) -> Run | None:
    """The run that starts bash early for this one, if that pays.

    Other child runs may be many at once, and then no processor is idle.
    """
    if run.parent and run.request.is_need:
        is_alone = (run.parent.request.jobs or 1) == 1 and not run.parent.lineage.parent_id
        return run.parent if is_alone else None
    return run if len(run.steps) > 2 and not run.lineage.parent_id else None


def restore_step(run: Run, done: StepResult) -> None:
    """Give the run the variables and the capture of a step that an earlier attempt finished."""
    run.variables.apply(done.changes)
    if capture := run.plan[done.index].capture:
        if done.captured is not None:
            run.set_value(capture, Value(done.captured, done.captured))
        elif done.status != "success" and capture not in run.values:
            run.set_value(capture, Value(""))


def dependencies(steps: Sequence[Step]) -> list[list[int]]:
    """For each step, the steps that must have ended before it starts."""
    after = [list(step.needs) for step in steps]

    def link(indexes: Sequence[int], depth: int, before: Sequence[int]) -> Sequence[int]:
        """Put these steps behind `before`, and return the ones that end the stretch."""
        below = {index: (steps[index].lane or ())[depth:] for index in indexes}
        for group, members in groupby(indexes, key=lambda index: below[index][:1]):
            lanes: dict[tuple[int, ...], list[int]] = {}
            for index in members:
                lanes.setdefault(below[index][:2], []).append(index)
            if group:
                before = [last for lane in lanes.values() for last in link(lane, depth + 2, before)]
                continue
            for index in lanes[()]:
                after[index] += before
                before = [index]
        return before

    link(range(len(steps)), 0, ())
    return after
