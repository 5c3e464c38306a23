"""Undoing a run's steps, last first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from taskp.engine.context import Run
from taskp.engine.plan_runner import JOINED, SECRET_CAPTURES
from taskp.engine.rendering import step_label
from taskp.engine.result import StepResult
from taskp.engine.step_context import ReaderLeftError
from taskp.engine.step_runner import run_step
from taskp.errors import TaskpError
from taskp.events import UndoFinished
from taskp.skills.plan import Step
from taskp.skills.template import Value


def undo_if_due(run: Run) -> None:
    """End a run that did not succeed: undo it if it failed, and note what is left to undo."""
    started = _since_commit(run)
    is_committed = run.committed
    run.undo_pending = [done.index for done in started if _undo_of(run, done)]
    # After Ctrl-C, a closed pipe or a No, whether to continue or undo is for a person to decide.
    has_failed = bool(run.error and run.error.status == "failed") and not (
        run.cancel.is_set or isinstance(run.error, ReaderLeftError)
    )
    is_asked = run.request.undo == "only" and not run.error
    if not (is_asked or (run.request.undo == "on_failure" and has_failed)):
        return
    if run.error and run.undo_pending:
        run.notify(f"{run.error.message}; undoing")
    try:
        _undo_all(run, started)
    except TaskpError as error:
        if run.undo_pending:
            error = error.followed_by(TaskpError(f"not undone: {_listed(run.undo_pending)}"))
        run.error = run.error.followed_by(error) if run.error else error
    if undone := [result.index for result in run.undone if result.status == "success"]:
        run.notify(f"Undone: {_listed(undone)}.", "hint")
    commit = _last_commit(run, started) if is_committed else 0
    if any(step.undo for step in run.steps[:commit]):
        label = step_label(run, commit)
        run.notify(f"Nothing above {label} is undone, since it has committed.", "hint")


def _undo_all(run: Run, started: Sequence[StepResult]) -> None:
    for done in started:
        if run.cancel.is_set:
            raise TaskpError("the undo was interrupted")
        if any(run.workspace.plugins.hook.taskp_undo_children(run=run, step=done.index)):
            run.committed, run.undo_pending = True, []
            label = step_label(run, done.index)
            run.notify(f"A run inside {label} had committed, so the undo ends there.", "hint")
            return
        if undo := _undo_of(run, done):
            with _rewound(run, done, undo):
                result = run_step(run, done.index)
            run.undone.append(result)
            run.emit(UndoFinished(run, result))
            if result.error:
                raise result.error
            run.undo_pending.pop(0)


def _listed(indexes: Sequence[int]) -> str:
    return f"step{'s' if len(indexes) > 1 else ''} {', '.join(str(index + 1) for index in indexes)}"


def _since_commit(run: Run) -> list[StepResult]:
    """The steps that started, last first, down to the last `commit` that succeeded."""
    earlier = run.request.progress.unfinished if run.request.progress else ()
    latest = {
        done.index: done
        for done in (*earlier, *run.results.values())
        if done.attempts or done.status == "success"
    }
    started: list[StepResult] = []
    for index, done in sorted(latest.items(), reverse=True):
        if done.committed:
            run.committed = True
            break
        started.append(done)
        if run.steps[index].commit and done.status == "success":
            run.committed = True
            break
    return started


def _last_commit(run: Run, started: Sequence[StepResult]) -> int:
    """The position of the `commit` step at which the undo ends."""
    if started and run.steps[started[-1].index].commit and started[-1].status == "success":
        return started[-1].index
    below = max((done.index for done in run.results.values() if done.committed), default=0) + 1
    return next((at for at in range(below, len(run.steps)) if run.steps[at].commit), 0)


def _undo_of(run: Run, done: StepResult) -> Step | None:
    # A `createdb` that failed because the database was there must not drop it.
    undo = run.steps[done.index].undo
    return undo if undo and (done.status == "success" or undo.always) else None


@contextmanager
def _rewound(run: Run, done: StepResult, undo: Step) -> Iterator[None]:
    """Put the undo in its step's place, with the values and variables as that step left them.

    Two steps may each set `DB` and create it. Each undo must drop its own.
    """
    index = done.index
    step, values, variables = run.steps[index], run.values, run.variables
    joined = run.state.get(JOINED) or {}
    so_far = [
        replace(result, changes=[*result.changes, *joined.get(at, ())])
        for at, result in sorted(run.results.items())
        if at < index
    ] + [done]
    run.values, run.variables = _values_after(run, done), variables.replay(so_far)
    run.steps[index], run.undoing = replace(undo, title=step.title, id=step.id), True
    try:
        yield
    finally:
        run.steps[index], run.undoing = step, False
        run.values, run.variables = values, variables


def _values_after(run: Run, done: StepResult) -> dict[str, Value]:
    """The values as a step left them."""
    secrets = run.state.get(SECRET_CAPTURES) or {}
    captures = [
        (name, run.results[at])
        for at in sorted(run.results)
        if (name := run.steps[at].capture) and run.results[at].status == "success"
    ]
    values = dict(run.values)
    for name, _ in captures:
        values.pop(name, None)
    for name, result in (pair for pair in captures if pair[1].index <= done.index):
        if result.captured is not None:
            values[name] = Value(result.captured, result.captured)
        elif value := secrets.get(result.index) or run.values.get(name):
            values[name] = value
    if done.status != "success":
        values.pop(run.steps[done.index].capture or "", None)
    return values
