"""Claude Code's commands and installed plugins, under the names that it gives them.

It calls `commands/git/pr.md` `git:pr`, and a plugin's skill `PLUGIN:SKILL`. Here those are the
actions of a skill that only groups them.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from taskp import JSON, Listing, Scope, Skill, TaskpError, Workspace
from taskp.files import read_text
from taskp_agent_skills import INSTALLED_PLUGINS, KEY
from taskp_markdown.folders import (
    NESTING_LIMIT,
    folder_names,
    renamed,
    skill_file,
    skill_files,
    summary,
)

Files = Mapping[tuple[str, ...], Path]
"""Skills' files, by the parts of their names."""


def command_files(folder: Path, name: str | None = None, depth: int = NESTING_LIMIT) -> Files:
    """The commands in a folder, or those whose names start with the part `name`."""
    files: dict[tuple[str, ...], Path] = {}
    for entry in sorted(folder_names(folder), reverse=True) if depth else ():
        stem = entry.removesuffix(".md")
        if entry.startswith(".") or name not in (None, stem):
            continue
        if stem != entry:
            files[stem,] = folder / entry
        elif (entry,) not in files:
            below = command_files(folder / entry, None, depth - 1)
            files |= {(entry, *parts): path for parts, path in below.items()}
    return files


def list_commands(
    workspace: Workspace, scope: Scope, folder: Path, name: str | None
) -> Iterator[Listing]:
    """The commands in a `.claude/commands`."""
    for called, files in _by_first_part(command_files(folder, name)).items():
        path = files.get((), folder / called)
        yield _listing(workspace, scope, called, path, files, {}, described=name is None)


def list_plugins(workspace: Workspace, name: str | None) -> Iterator[Listing]:
    """One listing for each plugin that is installed and enabled here and has skills or commands."""
    roots = [scope.root for scope in workspace.all_scopes]
    for key, installs in _table(workspace, workspace.home / INSTALLED_PLUGINS, "plugins").items():
        called = key.partition("@")[0]
        if name not in (None, called) or not _is_enabled(workspace, key):
            continue
        for install in installs if isinstance(installs, list) else [installs]:
            if Path(install.get("projectPath") or workspace.home) not in roots:
                continue
            root = Path(install["installPath"])
            data = workspace.home / ".claude/plugins/data" / re.sub(r"[^\w-]", "-", key)
            variables = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_DATA": str(data)}
            if files := _plugin_files(workspace, root):
                scope = workspace.global_scope
                yield _listing(workspace, scope, called, root, files, variables, name is None)
                break


def _is_enabled(workspace: Workspace, key: str) -> bool:
    for scope in workspace.all_scopes:
        for file in ("settings.local.json", "settings.json"):
            if key in (known := _table(workspace, scope.root / ".claude" / file, "enabledPlugins")):
                return bool(known[key])
    return False


def _plugin_files(workspace: Workspace, root: Path) -> Files:
    manifest = _table(workspace, root / ".claude-plugin/plugin.json")

    def places(kind: str) -> list[Path]:
        listed = manifest.get(kind)
        more = [listed] if isinstance(listed, str) else listed if isinstance(listed, list) else []
        return [Path(os.path.normpath(root / place)) for place in (kind, *more)]

    files: dict[tuple[str, ...], Path] = {}
    for place in places("commands"):
        files |= {(place.stem,): place} if place.suffix == ".md" else command_files(place)
    for place in places("skills"):
        paths = [own] if (own := skill_file(place)) else skill_files(place)
        files |= {(path.parent.name,): path for path in paths}
    return files


def _table(workspace: Workspace, path: Path, key: str | None = None) -> Mapping[str, JSON]:
    """A table in one of Claude Code's files. A broken file must not hide other skills."""
    if not os.path.exists(path):
        return {}
    try:
        table = json.loads(read_text(path))
        return dict(table.get(key, {}) if key else table)
    except (TaskpError, ValueError, TypeError, AttributeError) as error:
        workspace.warn(f"{path} is skipped: {error}")
        return {}


def _by_first_part(files: Files) -> dict[str, dict[tuple[str, ...], Path]]:
    groups: dict[str, dict[tuple[str, ...], Path]] = {}
    for parts, path in sorted(files.items()):
        groups.setdefault(parts[0], {})[parts[1:]] = path
    return groups


def _listing(
    workspace: Workspace,
    scope: Scope,
    name: str,
    path: Path,
    files: Files,
    variables: Mapping[str, str],
    described: bool,
) -> Listing:
    def build(ref: str, files: Files) -> Skill:
        from taskp_agent_skills.reader import read_skill

        if () not in files:
            groups = _by_first_part(files).items()
            actions = {part: build(f"{ref}:{part}", below) for part, below in groups}
            about = "A Claude Code plugin" if variables else "Claude Code commands"
            return Skill(
                ref=ref, scope=scope, path=path, mode="", description=about, actions=actions
            )
        skill = renamed(read_skill(workspace, files[()], scope), ref)
        if KEY not in skill.settings:
            return skill
        own = {**skill.settings[KEY], "variables": variables}
        return replace(skill, settings={**skill.settings, KEY: own})

    fields = summary(workspace, build(name, files), name) if described else {}
    return Listing(name=name, scope=scope, path=path, load=lambda _: build(name, files), **fields)
