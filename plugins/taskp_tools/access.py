"""Which paths the file tools may touch without the user's approval."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from taskp import Approval, RefusedError, Run, TaskpError, Workspace
from taskp.tools import ToolContext

EXECUTED_LATER = (".git", ".taskp", ".tasak", ".claude", ".agents", "tasak.yaml")
_LONGEST_PATH = 4096
_KEY_FILE = re.compile(r"\.envrc|.*\.env|\.env\.(?!(.*\.)?(example|sample|template|dist)$).*", re.I)


def named_path(workspace: Workspace, text: str) -> Path:
    """The absolute path that `text` spells, with `~` as home and no link resolved."""
    if "\0" in text:
        raise TaskpError("a path cannot hold a NUL byte")
    if text == "~" or text.startswith("~/"):
        return workspace.home / text[1:].lstrip("/")
    return workspace.cwd / text


def real_path(path: Path) -> Path:
    """`path` with every link resolved. It need not exist."""
    return Path(os.path.realpath(path))


def is_free(context: ToolContext, real: Path) -> bool:
    """Whether a resolved path is in the project, the skill's folder or a path given as an input."""
    return _in_project(context.workspace, real) or (
        context.run is not None and any(map(real.is_relative_to, _further_roots(context.run)))
    )


def holds_keys(path: str | Path) -> bool:
    """Whether a file is named like those in which people keep keys, such as `.env`."""
    return bool(_KEY_FILE.fullmatch(os.path.basename(path))) and os.path.isfile(path)


def permit(context: ToolContext, tool: str, text: str, *, change: str | None = None) -> Path:
    """The resolved path that a tool may use, after asking if it must. Raises RefusedError.

    `change` is the verb for what the tool does to the file, if it changes it.
    """
    real, title = judge(context, text, change)
    if title and title != context.approved:
        if context.run is None:
            raise RefusedError(f"{title} needs approval, and there is nobody to ask")
        context.run.approve(Approval("tool", title, "", tool, {"path": str(real)}))
    return real


def judge(context: ToolContext, text: str, change: str | None) -> tuple[Path, str]:
    """The resolved path, and the title of the approval that its use needs, if any."""
    named = named_path(context.workspace, text)
    real = real_path(named)
    if not is_free(context, real):
        why = "outside the project"
    elif change and _is_executed_later(context, named, real):
        why = "it may be executed later"
    elif holds_keys(named) or holds_keys(real):
        why = "it may hold keys"
    else:
        return real, ""
    return real, f"{change or 'reading'} {real} ({why})"


def _in_project(workspace: Workspace, real: Path) -> bool:
    root, home = workspace.project_root, workspace.home
    if home.is_relative_to(root):
        # Started at home or above it, where keys and shell profiles belong to no project.
        if real.is_relative_to(home):
            return not any(part.startswith(".") for part in real.relative_to(home).parts[:1])
        # A CI job may keep its home in the checkout, but `/` or `/home` is no project.
        return real.is_relative_to(root) and os.path.exists(root / ".git")
    return real.is_relative_to(root)


def _further_roots(run: Run) -> Iterator[Path]:
    workspace = run.workspace
    if (folder := real_path(run.skill.path.parent)) != workspace.home:
        yield folder
    values = (run.values[spec.name] for spec in run.skill.inputs)
    for text in (*(value.text for value in values if not value.secret), *run.request.arguments):
        if text.startswith(("/", "~", "..")) and len(text) < _LONGEST_PATH and text.strip("/"):
            named = Path(os.path.normpath(named_path(workspace, text)))
            # A link inside the project is the project's doing, whoever typed its name.
            if not _in_project(workspace, named):
                yield real_path(named)


def _is_executed_later(context: ToolContext, named: Path, real: Path) -> bool:
    workspace = context.workspace
    root = workspace.project_root
    for path in (named, real):
        # A project may itself lie below such a folder, as work trees in .claude do.
        parts = path.relative_to(root).parts if path.is_relative_to(root) else path.parts
        if any(part.casefold() in EXECUTED_LATER for part in parts):
            return True
    # Any of them may be a link to a place with an innocent name.
    places = [scope.root / name for scope in workspace.all_scopes for name in EXECUTED_LATER]
    places += [place / inner for place in places for inner in ("skills", "hooks", "plugins")]
    places += [context.run.skill.path.parent] if context.run else []
    return any(
        real.is_relative_to(target) and not root.is_relative_to(target)
        for target in map(real_path, places)
    )
