"""What can be done with a project's tasks, for the commands, the tools and Python alike."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from taskp import ExitCode, TaskpError, Workspace, did_you_mean
from taskp_tasks import archive, find_root, names
from taskp_tasks.checklist import one_line
from taskp_tasks.files import Files
from taskp_tasks.language import Words
from taskp_tasks.records import LOG_HEADING, Archived, Created, Status, Task
from taskp_tasks.settings import CONFIG, Settings, read_settings, words_of
from taskp_tasks.storage import confined, locked

SUBTASK_HEADINGS = ("tasks", "subtasks", "タスク", "サブタスク")


class Tasks:
    """The tasks of the project around a directory or workspace, or of `root` itself.

    Every call reads the files again. Errors are TaskpError.
    """

    def __init__(
        self, where: Workspace | str | os.PathLike[str] | None = None, *, root: Path | None = None
    ) -> None:
        self.workspace = where if isinstance(where, Workspace) else Workspace(where)
        self.root = root.resolve() if root else find_root(self.workspace) or self.workspace.cwd

    @property
    def settings(self) -> Settings:
        """What `config.json` says."""
        return read_settings(self.workspace, confined(self.root, CONFIG))

    @property
    def words(self) -> Words:
        """The project's language, or the user's where it has none that can be read."""
        with suppress(TaskpError):
            return words_of(self.workspace, self.settings)
        return words_of(self.workspace, {})

    @contextmanager
    def open(self, *, shared: bool = False) -> Iterator[Files]:
        """The project's files, under its lock."""
        with locked(self.root, shared=shared):
            yield Files(self.workspace, self.root)

    def current(self) -> Task | None:
        """The active task, if there is one."""
        with self.open(shared=True) as files:
            return files.current()

    def progress(self) -> Task:
        """The active task, which must exist."""
        with self.open(shared=True) as files:
            return files.required()

    def status(self) -> Status:
        """The active task and the size of the archive."""
        with self.open(shared=True) as files:
            return Status(files.current(), len(archive.entries(files.archives())))

    def all(self) -> list[Task]:
        """Every task that is not archived, by name."""
        with self.open(shared=True) as files:
            return sorted(files.all(), key=lambda task: task.name or "")

    def history(self, limit: int = 10) -> list[Archived]:
        """The tasks archived last, the newest first."""
        return archive.newest(Files(self.workspace, self.root).archives(), max(limit, 0))

    def new(
        self,
        title: str = "",
        *,
        name: str | None = None,
        description: str = "",
        priority: str = "medium",
        tags: Sequence[str] = (),
        prerequisites: str | Sequence[str] = (),
        rules: str | Sequence[str] = (),
        subtasks: str | Sequence[str] = (),
    ) -> Created:
        """Start a task. It replaces the active one, which is archived, unless it has a `name`."""
        from taskp_tasks.template import PRIORITIES, render_task

        with self.open() as files:
            _ = files.words
            if priority not in PRIORITIES:
                raise TaskpError(_("the priority must be high, medium or low"))
            text = render_task(
                files.settings,
                _,
                title=title or name or "",
                description=description,
                priority=priority,
                tags=tags.split(",") if isinstance(tags, str) else tags,
                prerequisites=prerequisites,
                rules=rules,
                subtasks=subtasks,
            )
            archived = None
            if name is None:
                archived = files.replace(text)
            else:
                files.create(names.clean(name, _), text)
            return Created(files.required(), archived)

    def switch(self, name: str, *, create: bool = False) -> Task:
        """Make a named task the active one, keeping the one that was."""
        with self.open() as files:
            _, known = files.words, files.names()
            name = names.clean(name, _)
            if found := names.matching(name, known):
                files.activate(found)
            elif create:
                from taskp_tasks.template import render_task

                files.create(name, render_task(files.settings, _, title=name))
            else:
                raise TaskpError(
                    _('no task is named "{name}"', name=name),
                    code=ExitCode.NOT_FOUND,
                    hint=(_.language == "en" and did_you_mean(name, known))
                    or _("`taskp task list` shows the tasks, and --create makes this one."),
                )
            return files.required()

    def archive(self) -> Path | None:
        """Move the active task to the archive, and return its place there."""
        with self.open() as files:
            return files.retire()

    def done(self, numbers: Iterable[int], *, undo: bool = False, seen: Task | None = None) -> Task:
        """Tick subtasks, or clear them: all of them, or none if a number is wrong.

        With `seen`, the numbers are those of that earlier reading, and they reach the same
        subtasks even if lines have moved or another task has become the active one.
        """
        with self.open() as files:
            task = files.find(seen)
            checklist = files.edit(task)
            chosen = files.edit(seen or task).numbered(numbers)
            found = task.outline.find(chosen, (seen or task).outline)
            if None in found:
                raise TaskpError(files.words("that subtask has been changed or removed since"))
            checklist.tick(filter(None, found), not undo)
            return files.write(task, checklist)

    def add(self, texts: Sequence[str], *, seen: Task | None = None) -> Task:
        """Add subtasks after those that exist, to the active task or to the one `seen` earlier."""
        with self.open() as files:
            task, _ = files.find(seen), files.words
            if isinstance(texts, str) or not texts or not all(map(one_line, texts)):
                raise TaskpError(_("give a list of subtasks, none of them empty"))
            checklist = files.edit(task)
            sections = [section for section in task.outline.sections if section.level > 1]
            if own := [s for s in sections if s.title.casefold() in SUBTASK_HEADINGS]:
                checklist.add_items(own[0], texts)
            elif task.subtasks:
                checklist.add_after(task.subtasks[-1], texts)
            else:
                log = next((s for s in sections if s.title.startswith(LOG_HEADING)), None)
                checklist.add_section(_("Tasks"), texts, before=log)
            return files.write(task, checklist)
