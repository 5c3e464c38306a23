"""How a run of a task really went, and its entry in the task's log."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from taskp import JSON, Result, Run, TaskpError
from taskp_tasks import BOUND_TASK
from taskp_tasks.checklist import one_line
from taskp_tasks.records import LOG_HEADING, Task
from taskp_tasks.store import Tasks

LOGGED_CHARACTERS = 600


class IncompleteError(TaskpError):
    """The agent has ended, but the task has not."""


class Worked(NamedTuple):
    """How a run of a task went."""

    task: Task
    status: str
    """`success`, `incomplete` (open subtasks), `stopped`, `failed`, `cancelled` or `planned`."""
    result: Result | None
    """None when every subtask was ticked already, so that nothing ran."""

    @property
    def exit_code(self) -> int:
        """0 only if the task is finished, or this was a dry run."""
        return self.result.exit_code if self.result else 0

    def to_json(self) -> dict[str, JSON]:
        """Its form under `--json`."""
        run = self.result and self.result.to_json()
        return {"status": self.status, "task": self.task.to_json(), "run": run}


def unless_incomplete(run: Run, result: Result) -> Result:
    """A successful result as it is if every subtask is ticked, and else as a failure."""
    tasks = Tasks(run.workspace, root=run.cwd)
    try:
        with tasks.open(shared=True) as files:
            task, _ = files.find(run.state[BOUND_TASK]), files.words
        if task.completed == len(task.subtasks):
            return result
        hint = _("`taskp task run` continues with them.")
        error = IncompleteError(_("subtasks are left open"), hint=hint)
    except TaskpError as fault:
        error = IncompleteError(fault.message, place=fault.place, hint=fault.hint)
    run.stop(error)
    return replace(result, status="failed", exit_code=error.code, error=error)


def log_run(run: Run, result: Result, began: datetime) -> Worked:
    """Append the outcome to the task that the run began with, wherever that is now."""
    tasks, task = Tasks(run.workspace, root=run.cwd), run.state[BOUND_TASK]
    status: str = result.status
    said = result.error.message if result.error else result.output
    if isinstance(result.error, IncompleteError):
        status, said = "incomplete", result.output
    # On one line behind a label, a model's words can add no checkbox and no heading.
    said = one_line(run.mask_report(said)).replace(LOG_HEADING, "Execution Log: ")
    said = said[:LOGGED_CHARACTERS] + ("…" if said[LOGGED_CHARACTERS:] else "")
    try:
        with tasks.open() as files:
            task = files.find(task)
            count = f" ({task.completed}/{len(task.subtasks)})" if task.subtasks else ""
            heading = f"## {LOG_HEADING}{began:%Y-%m-%d %H:%M:%S} ({result.duration_ms}ms)"
            lines = [heading, "", f"**Status:** {status.capitalize()}{count}"]
            checklist = files.edit(task)
            checklist.append([*lines, "", f"**Result:** {said}"] if said else lines)
            task = files.write(task, checklist)
    except TaskpError as error:
        run.notify(tasks.words("the run was not logged: {why}", why=error.message), "warning")
    return Worked(task, status, result)
