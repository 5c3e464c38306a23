"""What the store tells of its tasks."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from taskp import JSON
from taskp_tasks.checklist import Item, Outline

LOG_HEADING = "Execution Log - "
"""In both languages, since claude-task counts these too."""


class Task(NamedTuple):
    """A task as it stood when it was read."""

    name: str | None
    """None until the project has several tasks."""
    active: bool
    path: Path
    text: str
    outline: Outline

    @property
    def title(self) -> str:
        """Its first top-level heading, or empty."""
        return self.outline.title

    @property
    def subtasks(self) -> Sequence[Item]:
        """Its checkboxes, in the order of the file."""
        return self.outline.items

    @property
    def completed(self) -> int:
        """How many subtasks are ticked."""
        return sum(item.done for item in self.subtasks)

    @property
    def percentage(self) -> int:
        """The share that is ticked, rounded; 100 only when all is."""
        done, total = self.completed, len(self.subtasks)
        return min(int(100 * done / total + 0.5), 100 if done == total else 99) if total else 0

    @property
    def runs(self) -> list[str]:
        """The local time of each logged run."""
        titles = (section.title for section in self.outline.sections if section.level == 2)
        logs = (title for title in titles if title.startswith(LOG_HEADING))
        return [title.removeprefix(LOG_HEADING).partition(" (")[0] for title in logs]

    def to_json(self) -> dict[str, JSON]:
        """Its form under `--json`."""
        return {
            "name": self.name,
            "title": self.title,
            "active": self.active,
            "path": str(self.path),
            "completed": self.completed,
            "total": len(self.subtasks),
            "percentage": self.percentage,
            "subtasks": [
                {"number": item.number, "text": item.text, "done": item.done}
                for item in self.subtasks
            ],
        }


class Status(NamedTuple):
    """The active task, and how many went before it."""

    task: Task | None
    archived: int

    def to_json(self) -> dict[str, JSON]:
        """Its form under `--json`."""
        runs = self.task.runs if self.task else []
        return {
            "task": self.task and self.task.to_json(),
            "archived": self.archived,
            "runs": len(runs),
            "last_run": runs[-1] if runs else None,
        }


class Archived(NamedTuple):
    """A task in the archive."""

    title: str
    date: str
    """The local day on which it was archived."""
    path: Path
    size: int

    def to_json(self) -> dict[str, JSON]:
        """Its form under `--json`."""
        return self._asdict() | {"path": str(self.path)}


class Created(NamedTuple):
    """A new task, and where the one that it replaced went."""

    task: Task
    archived: Path | None

    def to_json(self) -> dict[str, JSON]:
        """Its form under `--json`."""
        return self.task.to_json() | {"archived": self.archived and str(self.archived)}
