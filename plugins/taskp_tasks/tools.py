"""The tools that `taskp serve` offers in a project with tasks. A skill may list them too."""

from __future__ import annotations

from typing import Literal

from taskp import ChildFrontend, TaskpError
from taskp.tools import ToolContext, ToolResult
from taskp_tasks import BOUND_TASK, display
from taskp_tasks.delegation import split_task
from taskp_tasks.store import Tasks


def task_new(
    context: ToolContext,
    title: str,
    description: str = "",
    priority: Literal["high", "medium", "low"] = "medium",
    tags: list[str] | None = None,
    subtasks: list[str] | None = None,
    name: str | None = None,
) -> ToolResult:
    """Start a task in task.md. The active task is archived first, unless `name` is given.

    Args:
        subtasks: One line for each; they become its checkboxes.
        name: Keep the active task, and put this one beside it under this name.
    """
    tasks = Tasks(context.workspace)
    made = tasks.new(
        title,
        name=name or None,
        description=description,
        priority=priority,
        tags=tags or (),
        subtasks=subtasks or (),
    )
    return ToolResult(display.created(made, tasks.words), data=made.to_json())


def task_status(context: ToolContext) -> ToolResult:
    """The active task, how far it has got, its runs, and the number of archived tasks."""
    tasks = Tasks(context.workspace)
    status = tasks.status()
    return ToolResult(display.status(status, tasks.words), data=status.to_json())


def task_progress(context: ToolContext) -> ToolResult:
    """The numbered subtasks of task.md. That file is the truth, and your own todo list only a
    mirror: fill your list from this when you start, and again whenever the two disagree.
    """
    tasks = Tasks(context.workspace)
    task = tasks.progress()
    return ToolResult(display.progress(task, tasks.words), data=task.to_json())


def task_done(context: ToolContext, numbers: list[int], undo: bool = False) -> ToolResult:
    """Tick finished subtasks in task.md. That file is the truth, and your own todo list only a
    mirror: call this as soon as one is finished, before you tick your copy.

    Args:
        numbers: The subtasks' numbers, counted from 1.
        undo: Clear them instead.
    """
    tasks = Tasks(context.workspace)
    if not numbers:
        raise TaskpError(tasks.words("give the number of at least one subtask"))
    seen = context.run.state.get(BOUND_TASK) if context.run else None
    task = tasks.done(numbers, undo=undo, seen=seen)
    if seen:
        # The model continues with the numbers that it was given, so it is shown no others.
        return ToolResult(f"Recorded: {task.completed} of {len(task.subtasks)} are done.")
    return ToolResult(display.progress(task, tasks.words), data=task.to_json())


def task_split(context: ToolContext, count: int | None = None) -> ToolResult:
    """Have the configured model add subtasks to task.md. Those that exist are kept.

    Args:
        count: How many to add; 3 to 7 if left out.
    """
    tasks, run = Tasks(context.workspace), context.run
    frontend = ChildFrontend(run.frontend) if run else None
    split = split_task(tasks, count, frontend=frontend, cancel=context.cancel, parent=run)
    return ToolResult(display.progress(split.task, tasks.words), data=split.to_json())


def task_history(context: ToolContext, limit: int = 10) -> ToolResult:
    """The archived tasks, the newest first."""
    tasks = Tasks(context.workspace)
    entries = tasks.history(limit)
    data = {"tasks": [entry.to_json() for entry in entries]}
    return ToolResult(display.history(entries, tasks.words), data=data)


def task_archive(context: ToolContext) -> ToolResult:
    """Move the active task to the archive. Do this only when the user asks for it."""
    tasks = Tasks(context.workspace)
    path = tasks.archive()
    return ToolResult(display.archived(path, tasks.words), data={"archived": path and str(path)})
