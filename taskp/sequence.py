"""Running a plan: conditions, approvals, retries, captures and side-by-side lanes."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, repeat
from pathlib import Path

from taskp.errors import ExitCode, TaskpError, describe_error
from taskp.events import StepFinished, StepStarted
from taskp.frontend import Approval, RefusedError
from taskp.offers import StepKind
from taskp.plan import Step, StepResult
from taskp.preview import describe_step, fill_title, render_step, selected_steps, step_label
from taskp.running import Run
from taskp.slots import Parts
from taskp.steps import SIGPIPE_STATUS, TIMEOUT_STATUS, StepCall, StepTimeoutError
from taskp.templates import Value

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 30


class ReaderLeftError(TaskpError):
    """Whoever read the run's stdout has gone. A pipeline ends quietly on that."""


_FINAL = (RefusedError, ReaderLeftError)
"""Neither a retry nor --force goes on after these."""


def run_steps(run: Run) -> None:
    """Run what is left of the plan. The outcome is in `run.results` and `run.error`."""
    chosen = selected_steps(run)
    failures: list[TaskpError] = []

    def run_lane(indexes: Sequence[int]) -> None:
        for index in indexes:
            if run.error or run.cancel.is_set:
                return
            fill_title(run, index)
            step = run.steps[index]
            result = _run_step(run, index) if index in chosen else _blank(run, index)
            run.results[index] = result
            # Only the author can allow an empty capture: `rm -rf build/{{v}}` must not get one
            # from a failure, or from --from.
            may_be_empty = index in chosen and (result.status == "skipped" or step.optional)
            if step.capture and may_be_empty and step.capture not in run.values:
                run.set_value(step.capture, Value(""))
            run.emit(StepFinished(run, result))
            if error := result.error:
                final = isinstance(error, _FINAL) or result.status == "cancelled"
                if step.optional and not final:
                    run.notify(f"{error.message}; going on", "warning")
                elif run.request.force and not final:
                    failures.append(error)
                else:
                    run.stop(error)

    def run_lanes(indexes: Sequence[int], depth: int) -> None:
        below = {index: (run.steps[index].lane or ())[depth:] for index in indexes}
        for group, members in groupby(indexes, key=lambda index: below[index][:1]):
            lanes: dict[tuple[int, ...], list[int]] = {}
            for index in members:
                lanes.setdefault(below[index][:2], []).append(index)
            if not group:
                run_lane(lanes[()])
                continue
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(len(lanes)) as pool:
                list(pool.map(run_lanes, lanes.values(), repeat(depth + 2)))

    run_lanes([index for index in range(len(run.steps)) if index not in run.results], 0)
    if failures:
        run.stop(failures[0])


def _blank(run: Run, index: int) -> StepResult:
    step = run.steps[index]
    return StepResult(index=index, title=step.title, id=step.id, status="skipped")


def _run_step(run: Run, index: int) -> StepResult:
    step, result = run.steps[index], _blank(run, index)
    if any(run.results[at].status == "failed" for at in step.needs):
        return result
    try:
        _require_captures(run, index)
        if (parts := render_step(run, step)) is None:
            return result
        cwd = _directory(run, step)
        _approve(run, index, parts)
    except RefusedError as error:
        return replace(result, status="cancelled" if run.cancel.is_set else "stopped", error=error)
    except TaskpError as error:
        return replace(result, status="failed", error=error)
    started = time.monotonic()
    for attempt in range(1, step.retry + 2):
        run.emit(StepStarted(run, index, attempt))
        call = StepCall(run, index, parts, cwd)
        result = _attempt(call, replace(result, attempts=attempt))
        if not result.error or attempt > step.retry or isinstance(result.error, _FINAL):
            break
        pause = min(FIRST_RETRY_SECONDS * 2 ** min(attempt - 1, 10), LONGEST_RETRY_SECONDS)
        if not run.cancel.is_set:
            run.notify(f"{result.error.message}; trying again in {pause:g} s", "warning")
        if run.cancel.wait(pause):
            break
    # From a failed step too: `after: rm -r "$WORK"/*` must not find it empty.
    run.exports.update(call.exports)
    if run.cancel.is_set and result.error:
        result = replace(result, status="cancelled")
    return replace(result, duration_ms=round((time.monotonic() - started) * 1000))


def _require_captures(run: Run, index: int) -> None:
    step = run.steps[index]
    for name in step.template.names:
        if name not in run.values:
            makers = [at for at in range(index) if run.steps[at].capture == name]
            maker = step_label(run, makers[-1]) if makers else "its step"
            message = f"{step_label(run, index)} needs {name}, which {maker} never captured"
            raise TaskpError(message, place=step.place)


def _directory(run: Run, step: Step) -> Path:
    cwd = run.cwd / os.path.expanduser(step.cwd) if step.cwd else run.cwd
    if step.cwd and not cwd.is_dir():
        raise TaskpError(f"cwd={step.cwd} is not a directory", place=step.place)
    return cwd


def _approve(run: Run, index: int, parts: Parts) -> None:
    step = run.steps[index]
    required = step.confirm or run.request.confirm_steps
    # Describing a step costs time, so only do it for somebody who will look.
    if (
        required
        or run.approvers
        or run.workspace.plugins.manager.hook.taskp_approve.get_hookimpls()
    ):
        detail = describe_step(run, step, parts)
        run.approve(Approval("step", step_label(run, index), detail, step.kind, required=required))


def _attempt(call: StepCall, result: StepResult) -> StepResult:
    run, step, label = call.run, call.step, step_label(call.run, call.index)
    status: int | None = None
    try:
        try:
            status = run.workspace.plugins.one(StepKind, step.kind).run(call)
        finally:
            call.close()
        if status == 0:
            return _succeeded(call, result)
        error = TaskpError(f"exit status {status}", hint=_status_hint(status))
    except RefusedError as refusal:
        error = RefusedError(run.secrets.mask(f"{label}: {refusal.message}"), hint=refusal.hint)
        return replace(result, status="stopped", exit_code=None, error=error)
    except TaskpError as failure:
        error = failure
        status = TIMEOUT_STATUS if isinstance(failure, StepTimeoutError) else None
    except Exception as crash:
        error = TaskpError(describe_error(crash))
    if call.reader_left:
        error = ReaderLeftError("the reader of stdout has gone", code=SIGPIPE_STATUS)
    else:
        error = TaskpError(
            run.secrets.mask(f"{label} failed: {error.message}"),
            code=status if status and step.own_exit_code else error.code or ExitCode.FAILED,
            place=error.place or step.place,
            hint=error.hint and run.secrets.mask(error.hint),
        )
    return replace(result, status="failed", exit_code=status or 1, error=error)


def _succeeded(call: StepCall, result: StepResult) -> StepResult:
    run, step = call.run, call.step
    text = call.captured() if step.capture else None
    if step.capture and text is not None:
        run.set_value(step.capture, Value(text, text, step.secret))
    return replace(
        result,
        status="success",
        exit_code=0,
        error=None,
        captured=None if step.secret else text,
        exported=sorted(name for name, value in call.exports.items() if value is not None),
    )


def _status_hint(status: int) -> str | None:
    if status != SIGPIPE_STATUS:
        return None
    return (
        "a command was cut off by a later one in its pipeline, such as `head` or `grep -q`, and"
        " pipefail counts that. Let the reader take all (`sed -n 1,10p`, `grep x >/dev/null`)."
    )
