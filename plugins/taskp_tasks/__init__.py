"""`taskp task`: a task that outlives a conversation. The Python API is `taskp_tasks.api`."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from taskp import Command, StateKey, Tool, Workspace, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Claim, Result, Run
    from taskp_tasks.records import Task

FOLDER = ".claude-tasks"
BOUND_TASK: StateKey[Task] = StateKey()
"""The key in `run.state` of the task that a run works on, as it was when the run began."""


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="task",
        help="Keep a task and its subtasks in task.md.",
        command=lazy("taskp_tasks.commands:task"),
        shortcuts={("status", "--short"): lazy("taskp_tasks.status_line:print_status_line")},
        group="Agents",
    )


@hookimpl
def taskp_tools() -> Iterator[Tool]:
    for action in ("new", "status", "progress", "done", "split", "history", "archive"):
        yield Tool(
            name=f"task_{action}",
            function=lazy(f"taskp_tasks.tools:task_{action}"),
            read_only=action in ("status", "progress", "history"),
            serve=has_tasks,
        )


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterable[Claim]:
    if not (root := find_root(workspace)):
        return ()
    from taskp_tasks.claims import project_claims

    return project_claims(workspace, root)


# Innermost, so that hooks and history see the true outcome too.
@hookimpl(wrapper=True, trylast=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    result = yield
    if BOUND_TASK not in run.state or not result.ok:
        return result
    from taskp_tasks.outcome import unless_incomplete

    return unless_incomplete(run, result)


def find_root(workspace: Workspace) -> Path | None:
    """The nearest directory, from the working one upward, that contains `.claude-tasks`."""
    chain = (workspace.cwd, *workspace.cwd.parents)
    return next((folder for folder in chain if os.path.isdir(folder / FOLDER)), None)


def has_tasks(workspace: Workspace) -> bool:
    """Whether the workspace is in a project with tasks."""
    return find_root(workspace) is not None
