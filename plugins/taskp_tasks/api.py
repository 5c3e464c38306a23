"""The Python API of `taskp task`. Nothing here prints or asks, and every error is a TaskpError."""

from __future__ import annotations

from taskp_tasks.claude_code import connect_claude_code
from taskp_tasks.delegation import Split, run_task, split_task
from taskp_tasks.outcome import Worked
from taskp_tasks.project import init_project, set_language
from taskp_tasks.records import Archived, Created, Status, Task
from taskp_tasks.store import Tasks

__all__ = [
    "Archived",
    "Created",
    "Split",
    "Status",
    "Task",
    "Tasks",
    "Worked",
    "connect_claude_code",
    "init_project",
    "run_task",
    "set_language",
    "split_task",
]
