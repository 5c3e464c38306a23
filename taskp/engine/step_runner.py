"""Running one step: its condition, approval, attempts and capture."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from pathlib import Path

from taskp.credentials import is_credential
from taskp.engine.context import Run
from taskp.engine.rendering import describe_step, fill_prose, render_step, step_label
from taskp.engine.result import Status, StepResult
from taskp.engine.retry import with_retries
from taskp.engine.selection import UNDO_SUFFIX
from taskp.engine.step_context import (
    SIGPIPE_STATUS,
    TIMEOUT_STATUS,
    ReaderLeftError,
    StepCall,
    StepTimeoutError,
)
from taskp.errors import ExitCode, TaskpError, describe_error
from taskp.events import StepStarted, UndoStarted
from taskp.frontend import Approval, RefusedError
from taskp.plugin.types import StepKind
from taskp.skills.plan import Step
from taskp.skills.template import Value
from taskp.slots import Parts


def skipped_result(run: Run, index: int) -> StepResult:
    """The result of a step that did not run."""
    step = run.steps[index]
    return StepResult(index=index, title=step.title, id=step.id, status="skipped")


def run_step(run: Run, index: int) -> StepResult:
    """Run a step, unless a condition skips it. A failure is in the result."""
    step, result = run.steps[index], skipped_result(run, index)
    try:
        if not (run.undoing or all(call(index) for call in run.before_step)):
            return result
        step = run.steps[index]
        _require_captures(run, index)
        if (parts := render_step(run, step)) is None:
            return result
        cwd = _directory(run, step)
        _approve(run, index, parts)
    except TaskpError as error:
        status: Status = "cancelled" if run.cancel.is_set else error.status
        return replace(result, status=status, error=error)
    started = time.monotonic()
    calls: list[StepCall] = []

    def attempt(number: int) -> StepResult:
        run.emit((UndoStarted if run.undoing else StepStarted)(run, index, number))
        calls[:] = [StepCall(run, index, parts, cwd)]
        return _attempt(calls[0], replace(result, attempts=number))

    result = with_retries(run, step, attempt)
    # From a failed step too: `after: rm -r "$WORK"/*` must not find it empty.
    changes = calls[0].changes
    if not step.label:  # Else its neighbours must not see them; `run_steps` applies them.
        run.variables.apply(changes)
    if run.cancel.is_set and result.error:
        result = replace(result, status="cancelled")
    return replace(result, changes=changes, duration_ms=round((time.monotonic() - started) * 1000))


def _require_captures(run: Run, index: int) -> None:
    step = run.steps[index]
    for name in step.template.names:
        if name not in run.values:
            makers = [at for at in range(index) if run.steps[at].capture == name]
            maker = step_label(run, makers[-1]) if makers and not run.undoing else "its step"
            message = f"{step_label(run, index)} needs {name}, which {maker} never captured"
            raise TaskpError(message, place=step.place)


def _directory(run: Run, step: Step) -> Path:
    left = run.variables.get("PWD") if step.keep_cwd else None
    cwd = Path(left.value) if left else run.cwd
    if left and not cwd.is_dir():
        raise TaskpError(
            f"{cwd}, where the previous step ended, no longer exists", place=step.place
        )
    if not (named := step.cwd):
        return cwd
    if run.skill.syntax and "{{" in named:
        from taskp.skills.settings import setting_text

        if not (named := setting_text(run, "", named, run.values_for(step))):
            raise TaskpError(f"cwd={step.cwd} is empty", place=step.place)
    if not (cwd := cwd / os.path.expanduser(named)).is_dir():
        raise TaskpError(run.secrets.mask(f"cwd={named} is not a directory"), place=step.place)
    return cwd


def _approve(run: Run, index: int, parts: Parts) -> None:
    step = run.steps[index]
    required = step.confirm or step.manual or run.request.confirm_steps
    # Describing a step costs time, so only do it for somebody who will look.
    if required or run.approvers or run.workspace.plugins.is_implemented("taskp_approve"):
        skill = f"{run.skill.ref}/" if run.lineage.parent_id else ""
        flag = f"--yes-to {skill}{step.id or index + 1}{UNDO_SUFFIX if run.undoing else ''}"
        run.approve(
            Approval(
                "manual" if step.manual else "step",
                step_label(run, index),
                describe_step(run, step, parts),
                step.kind,
                required=required,
                prose=fill_prose(run, step),
                step=index,
                undo=run.undoing,
                flag=flag if step.manual else f"{flag} or --yes",
                explicit=step.manual,
            )
        )


def _attempt(call: StepCall, result: StepResult) -> StepResult:
    run, step, label = call.run, call.step, step_label(call.run, call.index)
    status: int | None = None
    stop: TaskpError | None = None
    try:
        try:
            status = run.workspace.plugins.one(StepKind, step.kind).run(call)
        finally:
            stop = run.stopped_child(call.index)
            call.close()
        if status == 0:
            if stop:
                run.notify(f"{label} succeeded, although {stop.message}", "warning")
            return _succeeded(call, result)
        error = _exit_error(call, status)
    except RefusedError as refusal:
        error = type(refusal)(run.secrets.mask(f"{label}: {refusal.message}"), hint=refusal.hint)
        return replace(result, status=error.status, exit_code=None, error=error)
    except TaskpError as failure:
        error = failure
        status = TIMEOUT_STATUS if isinstance(failure, StepTimeoutError) else None
    except Exception as crash:
        run.report_crash(crash)
        error = TaskpError(describe_error(crash))
    if stop:
        error = RefusedError(run.secrets.mask(f"{label}: {stop.message}"))
        return replace(result, status="stopped", exit_code=status, error=error)
    if call.reader_left:
        error = ReaderLeftError("stdout was closed by its reader", code=SIGPIPE_STATUS)
    else:
        error = TaskpError(
            run.mask_report(f"{label} failed: {error.message}"),
            code=status if status and step.own_exit_code else error.code or ExitCode.FAILED,
            place=error.place or step.place,
            hint=error.hint and run.mask_report(error.hint),
        )
    return replace(
        result,
        status="failed",
        exit_code=status or 1,
        error=error,
        command=call.failure and run.mask_report(call.failure.command),
        stderr=call.stderr_tail(),
    )


def _exit_error(call: StepCall, status: int) -> TaskpError:
    message, place, failure = f"exit status {status}", call.step.place, call.failure
    if failure and failure.command not in ("", call.step.title, f"exit {status}"):
        message += f" from `{failure.command}`"
    if failure and place and place.path.lower().endswith(".md"):
        lines = call.step.lines[: failure.line + 1]
        place = place._replace(line=lines[-1]) if lines else place.down(failure.line + 1)
    return TaskpError(message, place=place, hint=_status_hint(status))


def _succeeded(call: StepCall, result: StepResult) -> StepResult:
    run, step = call.run, call.step
    text = call.captured() if step.capture else None
    if step.capture and text is not None:
        run.set_value(
            step.capture, Value(text, text, step.secret or is_credential(step.capture, text))
        )
    return replace(
        result,
        status="success",
        exit_code=0,
        error=None,
        captured=None if step.secret else text,
        exported=sorted(c.name for c in call.changes if c.exported and c.kind == "text"),
    )


def _status_hint(status: int) -> str | None:
    if status != SIGPIPE_STATUS:
        return None
    return (
        "a command was cut off by a later one in its pipeline, such as `head` or `grep -q`, and"
        " pipefail counts that. Read the whole input instead (`sed -n 1,10p`, `grep x >/dev/null`)."
    )
