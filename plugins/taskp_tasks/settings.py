"""A project's `.claude-tasks/config.json`."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, TypedDict

from taskp import JSON, ExitCode, Place, Problem, TaskpError, Workspace
from taskp.files import read_bytes
from taskp_tasks import FOLDER
from taskp_tasks.language import Words, language_of

CONFIG = f"{FOLDER}/config.json"


class Settings(TypedDict, total=False):
    """The keys that we read. Any other is kept and ignored."""

    activeTask: str
    archiveDir: str
    claudeCommand: str
    defaultPrerequisites: str | list[str]
    defaultRules: str | list[str]
    defaultTasks: str | list[str]
    defaultTaskTitle: str
    language: Literal["en", "ja"]
    taskTemplate: str


def read_settings(workspace: Workspace, path: Path) -> Settings:
    """The validated config; empty if there is none."""
    if not path.exists():
        return {}
    content = read_bytes(path, code=ExitCode.CONFIG)
    settings: Settings = workspace.cache.get(f"config at {path}", content, lambda: _check(path))
    return settings


def words_of(workspace: Workspace, settings: Settings) -> Words:
    """The project's language; the user's own where there is no config."""
    return Words(settings.get("language", "en") if settings else language_of(workspace.env))


def _check(path: Path) -> JSON:
    from taskp.validation import validate
    from taskp_tasks.jsonfile import JsonFile

    data = JsonFile(path).data
    known = {key: value for key, value in data.items() if key in Settings.__annotations__}
    settings, faults = validate(Settings, known)
    if faults:
        problems = [Problem(fault.message, Place(str(path)), fault.hint) for fault in faults]
        raise TaskpError.of(problems, ExitCode.CONFIG)
    return settings
