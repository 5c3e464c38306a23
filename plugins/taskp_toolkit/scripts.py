"""`python-plugin` apps: scripts that get the command line's arguments."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskp import Listing, Place, Problem, Scope, Skill, TaskpError
from taskp.files import read_bytes
from taskp_toolkit import NAME
from taskp_toolkit.levels import App, Level, Toolkit
from taskp_toolkit.refusal import refusal

FOLDER = ".tasak/plugins/python"


def enabled_scripts(toolkit: Toolkit, name: str | None) -> dict[str, list[Listing]]:
    """The scripts that are skills, or those called `name`. The first of a name wins it."""
    found: dict[str, list[Listing]] = {}
    for scope, path in _files(toolkit):
        called = path.stem
        if name in (None, called):
            all_of = (level.parsed["all_scripts"] for level in toolkit.levels)
            everything = next((value for value in all_of if value is not None), False)
            if called in toolkit.enabled or (everything and not called.startswith("_")):
                found.setdefault(called, []).append(_listing(toolkit, called, scope, path))
    return found


def declared_script(toolkit: Toolkit, app: App) -> Listing:
    """An app of the type `python-plugin`: its `plugin_path`, else the script of its name."""
    level, details = app.level, app.details
    scripts = [found for found in _files(toolkit) if found[1].stem == app.name]
    distance = toolkit.workspace.all_scopes.index
    # A project's script does not take the place of the one that a file above it means.
    scripts.sort(key=lambda found: distance(found[0]) < distance(level.scope))
    if details["script"]:
        scripts = [(level.scope, level.resolve(toolkit.workspace, details["script"]))]
    if not (scripts and os.path.isfile(scripts[0][1])):
        wanted = scripts[0][1] if scripts else f"{FOLDER}/{app.name}.py"
        problem = Problem(f"there is no script {wanted}", Place(str(level.path), details["line"]))
        return refusal(app.name, level.scope, level.path, [problem])
    # It belongs to the nearer of the two files that decide what runs.
    scope = min(scripts[0][0], level.scope, key=distance)
    python = (details["python"], level) if details["python"] else None
    return _listing(toolkit, app.name, scope, scripts[0][1], details["description"], python)


def _files(toolkit: Toolkit) -> Iterator[tuple[Scope, Path]]:
    """Every script, nearest first."""
    for scope in toolkit.scopes:
        folders = [
            level.resolve(toolkit.workspace, written)
            for level in toolkit.levels
            if level.scope == scope
            for written in reversed(level.parsed["script_folders"])
        ]
        for folder in [*folders, scope.root / FOLDER]:
            with suppress(OSError):
                names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
                yield from ((scope, folder / name) for name in names if name.endswith(".py"))


def _listing(
    toolkit: Toolkit,
    name: str,
    scope: Scope,
    path: Path,
    description: str = "",
    python: tuple[str, Level] | None = None,
) -> Listing:
    program = sys.executable
    if python := python or toolkit.setting("python", scope):
        written, level = python
        program = str(level.resolve(toolkit.workspace, written)) if "/" in written else written
    description = description or _description(toolkit, path)
    skill = Skill(
        ref=name,
        scope=scope,
        path=path,
        mode=NAME,
        description=description,
        arguments="verbatim",
        settings={NAME: {"argv": [program, str(path)], "cwd": None}},
    )
    return Listing(
        name=name, scope=scope, path=path, load=lambda running: skill, description=description
    )


def _description(toolkit: Toolkit, path: Path) -> str:
    try:
        source = read_bytes(path)
    except TaskpError:
        return ""
    return str(toolkit.workspace.cache.get(f"script {path}", source, lambda: _read(source)))


def _read(source: bytes) -> str:
    """`DESCRIPTION`, else the docstring's first line."""
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""  # It may be for another Python, which is the one to judge it.
    for node in module.body:
        match node:
            case ast.Assign([ast.Name("DESCRIPTION")], ast.Constant(str(text))):
                return text.strip()
    return (ast.get_docstring(module) or "").partition("\n")[0]
