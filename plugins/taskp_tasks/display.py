"""Tasks as text, for a person and for a model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from taskp_tasks.language import Words
from taskp_tasks.records import Archived, Created, Status, Task

BAR_WIDTH = 20


def title(task: Task | Archived, _: Words) -> str:
    """The title, or a stand-in."""
    return task.title or _("Untitled")


def short(task: Task | None, _: Words) -> str:
    """The line for a status bar."""
    if not task:
        return _("No task")
    name = f"[{task.name}] " if task.name else ""
    return name + title(task, _) + (f" ▸ {task.percentage}%" if task.subtasks else "")


def checklist(task: Task) -> list[str]:
    """The subtasks with their numbers."""
    width = len(str(len(task.subtasks)))
    return [
        f"{item.number:>{width}}. [{'x' if item.done else ' '}] {item.text}"
        for item in task.subtasks
    ]


def progress(task: Task, _: Words) -> str:
    """The title, a bar and the subtasks."""
    if not task.subtasks:
        advice = _("No subtasks yet. Add some with `taskp task add` or `taskp task split`.")
        return f"{title(task, _)}\n{advice}"
    filled = task.percentage * BAR_WIDTH // 100
    bar = f"[{'█' * filled}{'░' * (BAR_WIDTH - filled)}] {task.percentage}%"
    return "\n".join([title(task, _), f"{bar} ({_count(task)})", *checklist(task)])


def status(found: Status, _: Words) -> str:
    """The active task, its runs and the size of the archive."""
    task = found.task
    runs = task.runs if task else []
    lines = {
        _("Current task"): title(task, _) if task else _("none"),
        _("Name"): task and task.name,
        _("Progress"): task and task.subtasks and f"{_count(task)} ({task.percentage}%)",
        _("Archived tasks"): str(found.archived),
        _("Runs"): str(len(runs)),
        _("Last run"): runs[-1] if runs else _("never"),
    }
    return "\n".join(f"{label}: {value}" for label, value in lines.items() if value)


def briefing(task: Task, _: Words) -> str:
    """What an agent is told when its session starts."""
    rule = _(
        "{path} contains the user's current task. It is the truth, and your own todo list is only "
        "a mirror: run `taskp task done N` as you finish each subtask.",
        path=task.path,
    )
    return "\n".join([rule, short(task, _), *checklist(task)])


def created(made: Created, _: Words) -> str:
    """What `new` did."""
    started = _("Started: {title}", title=short(made.task, _))
    if not made.archived:
        return started
    return _("Archived the previous task as {name}", name=made.archived.name) + f"\n{started}"


def archived(path: Path | None, _: Words) -> str:
    """What `archive` did."""
    return _("Archived as {name}", name=path.name) if path else _("There is no task to archive.")


def history(entries: Sequence[Archived], _: Words, *, size: bool = False) -> str:
    """One line for each archived task."""
    lines = [
        f"{entry.date}  {title(entry, _)}" + (f" ({entry.size:,} B)" if size else "")
        for entry in entries
    ]
    return "\n".join(lines) or _("The archive is empty.")


def listing(task: Task, _: Words) -> list[str]:
    """A task's cells in the list of all."""
    return ["*" if task.active else "", task.name or "-", _count(task), title(task, _)]


def _count(task: Task) -> str:
    return f"{task.completed}/{len(task.subtasks)}"
