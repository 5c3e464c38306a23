"""The steps by which a project's tasks change, in claude-task's files.

The active task is `task.md`, which overrules the copy under its name in `.claude-tasks/tasks`,
where the other tasks are. Without `task.md` none is active. Each change holds the project's lock
and is a row of atomic writes, ordered so that this rule finds every task after any one of them.
So a kill leaves nothing to repair, and there is no journal that could overrule a later edit.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskp import JSON, ExitCode, Place, TaskpError, Workspace
from taskp.files import FILE_LIMIT, read_bytes
from taskp_tasks import FOLDER, archive, names
from taskp_tasks.checklist import Checklist, Outline, outline
from taskp_tasks.records import Task
from taskp_tasks.settings import CONFIG, read_settings, words_of
from taskp_tasks.storage import confined, make_directory, read_exactly, remove, save

TASK_FILE = "task.md"
NAMED = f"{FOLDER}/tasks"


class Files:
    """The steps of a change. Whoever calls them holds the lock."""

    def __init__(self, workspace: Workspace, root: Path) -> None:
        self._root, self._cache = root, workspace.cache
        self.settings = read_settings(workspace, confined(root, CONFIG))
        self.words = _ = words_of(workspace, self.settings)
        self._live = self.path(TASK_FILE)
        self._active = self.settings.get("activeTask") or None
        if self._active and not names.is_valid(self._active):
            raise self._bad_setting(_('"{name}" cannot be the name of a task', name=self._active))

    def path(self, relative: str) -> Path:
        """A path that is sure to be in the project."""
        return confined(self._root, relative, self.words)

    def archives(self) -> list[Path]:
        """Where tasks are archived, then `archive`, which claude-task uses whatever is set."""
        chosen = self.settings.get("archiveDir") or "archive"
        if not chosen.isprintable():
            raise self._bad_setting(self.words("archiveDir contains a control character"))
        folders = [self.path(chosen).resolve()]
        with suppress(TaskpError):
            folders.append(self.path("archive").resolve())
        return list(dict.fromkeys(folders))

    def names(self) -> list[str]:
        """The name of every named task."""
        found = {self._active} if self._active and self._live.exists() else set()
        with suppress(FileNotFoundError, NotADirectoryError):
            files = (name for name in os.listdir(self.path(NAMED)) if name.endswith(".md"))
            found.update(name[:-3] for name in files if not name.startswith("._"))
        return sorted(filter(names.is_valid, found))

    def current(self) -> Task | None:
        """The active task, if there is one."""
        return self._read(self._active, True, self._live) if self._live.exists() else None

    def required(self) -> Task:
        """The active task, which must exist."""
        if task := self.current():
            return task
        _ = self.words
        hint = _("start one with `taskp task new TITLE`, or see `taskp task list`.")
        raise TaskpError(_("there is no active task"), code=ExitCode.NOT_FOUND, hint=hint)

    def all(self) -> Iterator[Task]:
        """The active task, then the others."""
        if task := self.current():
            yield task
        for name in self.names():
            if not task or name != task.name:
                yield self._read(name, False, self._copy(name))

    def find(self, seen: Task | None) -> Task:
        """The task that was `seen`, wherever it is now; without one, the active task."""
        if seen is None:
            return self.required()
        for task in self.all():
            # A task that had no name gets one when another is switched to.
            if task.title == seen.title and seen.name in (None, task.name):
                return task
        _ = self.words
        raise TaskpError(_('"{title}" has been archived or retitled since', title=seen.title))

    def edit(self, task: Task) -> Checklist:
        """A task's text, to change and then `write`."""
        return Checklist(task.text, task.outline, self.words)

    def write(self, task: Task, checklist: Checklist) -> Task:
        """Save an edited task."""
        if (text := checklist.text) == task.text:
            return task
        self._save(task.path, text)
        self._cache.write(f"task at {task.path}", text, checklist.outline)
        return task._replace(text=text, outline=checklist.outline)

    def replace(self, text: str) -> Path | None:
        """Archive the active task, and put another in its place and under its name."""
        self._check_size(text)
        make_directory(self.path(FOLDER), self.words)
        if not (archived := self._archive()):
            self._set_active(None)
        self._save(self._live, text)
        if self._active:
            self._save(self._copy(self._active), text)
        return archived

    def retire(self) -> Path | None:
        """Archive the active task, and leave none active."""
        if archived := self._archive():
            # The copy goes first: it is stale, and would be listed once task.md is gone.
            if self._active:
                remove(self._copy(self._active), self.words)
            remove(self._live, self.words)
            self._set_active(None)
        return archived

    def create(self, name: str, text: str) -> None:
        """Add a named task, and make it the active one."""
        _ = self.words
        if taken := names.matching(name, self.names()):
            raise TaskpError(
                _('a task named "{name}" exists already', name=taken),
                hint=_("choose another name, or run `taskp task switch {name}`.", name=taken),
            )
        self._check_size(text)
        self._name_current(avoiding=name)
        self._save(self._copy(name), text)
        self.activate(name)

    def activate(self, name: str) -> None:
        """Set the active task aside, and activate a named one."""
        if name == self._active and self._live.exists():
            return
        text = read_exactly(self._copy(name))
        self._name_current(avoiding=name)
        if self._active and self._live.exists():
            save(self._copy(self._active), read_bytes(self._live), self.words)
        # task.md and activeTask cannot change in one move. With task.md absent in between, it
        # never holds one task while the config names another.
        remove(self._live, self.words)
        self._set_active(name)
        self._save(self._live, text)

    def configure(self, changes: dict[str, JSON]) -> None:
        """Set keys of the config; None removes one."""
        from taskp_tasks.jsonfile import JsonFile

        config = JsonFile(self.path(CONFIG), self.words)
        if not config.data:
            changes = {"language": self.words.language} | changes
        for key, value in changes.items():
            if value is None:
                config.delete(key)
            else:
                config.set([key], value)
        save(config.path, config.text, self.words)

    def _name_current(self, avoiding: str) -> None:
        if not self._active and (task := self.current()):
            self._set_active(names.after_title(task.title, [*self.names(), avoiding]))

    def _set_active(self, name: str | None) -> None:
        if name != self._active:
            self.configure({"activeTask": name})
            self._active = name

    def _archive(self) -> Path | None:
        if not self._live.exists():
            return None
        return archive.store(self.archives()[0], read_bytes(self._live), self.words)

    def _copy(self, name: str) -> Path:
        return self.path(f"{NAMED}/{name}.md")

    def _read(self, name: str | None, active: bool, path: Path) -> Task:
        text = read_exactly(path)
        known = self._cache.get(f"task at {path}", text, lambda: outline(text))
        return Task(name, active, path, text, Outline.from_json(known))

    def _save(self, path: Path, text: str) -> None:
        self._check_size(text)
        save(path, text, self.words)

    def _check_size(self, text: str) -> None:
        if len(text.encode(errors="replace")) > FILE_LIMIT:
            raise TaskpError(self.words("a task cannot be larger than 5 MB"))

    def _bad_setting(self, message: str) -> TaskpError:
        hint = self.words("fix the file and try again; it was not changed.")
        place = Place(str(self._root / CONFIG))
        return TaskpError(message, code=ExitCode.CONFIG, place=place, hint=hint)
