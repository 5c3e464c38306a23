"""Setting a project up for tasks, and changing its language."""

from __future__ import annotations

import re
from pathlib import Path

from taskp import TaskpError
from taskp_tasks import FOLDER
from taskp_tasks.claude_code import retranslate
from taskp_tasks.files import TASK_FILE, Files
from taskp_tasks.jsonfile import JsonFile
from taskp_tasks.language import LANGUAGES, Words
from taskp_tasks.settings import CONFIG
from taskp_tasks.storage import BOM, confined, line_end, locked, make_directory, save
from taskp_tasks.store import Tasks
from taskp_tasks.template import first_config, render_task, reworded


def init_project(tasks: Tasks) -> list[Path]:
    """Create whatever is missing of the config, the archive and a first task, and have git ignore
    them. Returns what was written.
    """
    written = []
    with tasks.open() as files:
        _, archive = files.words, files.archives()[0]
        if not files.settings:
            files.configure(first_config(_))
            written.append(tasks.root / CONFIG)
        if not archive.is_dir():
            make_directory(archive, _)
            written.append(archive)
        if not (files.path(TASK_FILE).exists() or files.names()):
            advice = _("Edit this file, or replace it with `taskp task new TITLE`.")
            files.replace(render_task(files.settings, _, title=_("First task"), description=advice))
            written.append(tasks.root / TASK_FILE)
        if _ignore_in_git(files, archive.relative_to(tasks.root)):
            written.append(tasks.root / ".gitignore")
    return written


def set_language(tasks: Tasks, language: str) -> None:
    """Switch to `en` or `ja`, with each default and Claude Code file that nobody has edited."""
    if language not in LANGUAGES:
        raise TaskpError(tasks.words("the language must be en or ja"))
    new, old = Words(language), Words("ja" if language == "en" else "en")
    # Not `tasks.open`, which would refuse the very value that is being fixed.
    with locked(tasks.root):
        config = JsonFile(confined(tasks.root, CONFIG, new), new)
        for key, value in ({"language": language} | reworded(config.data, old, new)).items():
            config.set([key], value)
        save(config.path, config.text, new)
        retranslate(tasks.root, old, new)


def _ignore_in_git(files: Files, archive: Path) -> bool:
    path = files.path(".gitignore")
    # Git reads bytes, so this file may be in any encoding.
    text = path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""
    present = {line.strip().strip("!/") for line in text.removeprefix(BOM).splitlines()}
    folders = [re.sub(r"([\\*?[])", r"\\\1", str(archive))] if archive.parts else []
    wanted = [TASK_FILE, *(f"{folder}/" for folder in (*folders, FOLDER))]
    # Anchored, or they would also hide .claude/commands/task.md and any src/archive/.
    if not (missing := [f"/{entry}" for entry in wanted if entry.strip("/") not in present]):
        return False
    eol = line_end(text)
    gap = "" if not text else eol if text.endswith(eol) else 2 * eol
    text += gap + "".join(line + eol for line in ["# taskp task", *missing])
    save(path, text.encode(errors="surrogateescape"), files.words)
    return True
