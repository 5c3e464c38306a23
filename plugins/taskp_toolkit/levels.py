"""The tasak.yaml files that count here, and the apps that they add up to."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from taskp import JSON, Problem, Scope, TaskpError, Workspace
from taskp.files import read_text

_last_parsed: dict[Path, tuple[str, JSON]] = {}
"""Several hooks of one command want each file."""


class Level(NamedTuple):
    """One file, as `parse_file` gives it."""

    scope: Scope
    path: Path
    parsed: JSON

    @property
    def base(self) -> Path:
        """The project that contains the file."""
        folder = self.path.parent
        return folder.parent if folder.name == ".tasak" else folder

    @property
    def cwd(self) -> Path | None:
        """Where its commands start. None: where taskp was, for the user's own file."""
        return None if self.scope.kind == "global" else self.base

    def resolve(self, workspace: Workspace, written: str) -> Path:
        """A path that the file gives, with `~` and variables filled in."""
        text = re.sub(
            r"\$(\w+)|\$\{(\w+)\}", lambda m: workspace.env.get(m[1] or m[2], m[0]), written
        )
        at_home = text == "~" or text.startswith("~/")
        return self.base / (f"{workspace.home}{text[1:]}" if at_home else text)


class Broken(NamedTuple):
    """A file that cannot be read. `text` is None if not even that is known."""

    scope: Scope
    path: Path
    text: str | None
    problems: Sequence[Problem]

    def may_decide(self, name: str) -> bool:
        """Whether the file, once fixed, could change what `name` means."""
        return self.text is None or bool(
            re.search(rf"(?<![\w-])({re.escape(name)}|isolate)(?![\w-])", self.text)
        )


class App(NamedTuple):
    """One definition of an app."""

    name: str
    level: Level
    details: JSON

    @property
    def is_server(self) -> bool:
        """Whether the MCP client makes its skill."""
        return self.details["type"] in ("mcp", "mcp-remote") and "server" in self.details

    @property
    def problems(self) -> list[Problem]:
        """What is wrong with it, and with its file."""
        found = [*self.details["problems"], *self.level.parsed["warnings"]]
        return [Problem.from_json(problem) for problem in found]


class Toolkit:
    """The files, nearest first, down to the nearest one that isolates."""

    def __init__(self, workspace: Workspace, files: Sequence[tuple[Scope, Path]]) -> None:
        self.workspace = workspace
        self.levels: list[Level] = []
        self.broken: list[Broken] = []
        self.scopes = list(workspace.scopes)
        for scope, path in files:
            text = None
            try:
                text = read_text(path)
                self.levels.append(Level(scope, path, _parse(workspace, path, text)))
            except TaskpError as error:
                self.broken.append(Broken(scope, path, text, error.problems))
                continue
            if self.levels[-1].parsed["isolate"]:
                nearer = workspace.all_scopes[: workspace.all_scopes.index(scope) + 1]
                self.scopes = [each for each in self.scopes if each in nearer]
                break

    @cached_property
    def enabled(self) -> dict[str, Level]:
        """The names that any level enables, each with the nearest that does."""
        return {n: level for level in reversed(self.levels) for n in level.parsed["enabled"]}

    def definitions(self, name: str) -> list[App]:
        """Every definition of an app, nearest first. The first one counts."""
        apps = ((level, level.parsed["apps"].get(name)) for level in self.levels)
        return [App(name, level, details) for level, details in apps if details]

    def apps(self, *types: str) -> list[App]:
        """The definitions that count, of these types."""
        names = (
            name
            for level in self.levels
            for name, details in level.parsed["apps"].items()
            if details["type"] in types
        )
        nearest = (self.definitions(name)[0] for name in dict.fromkeys(names))
        return [app for app in nearest if app.details["type"] in types]

    def setting(self, key: str, scope: Scope) -> tuple[JSON, Level] | None:
        """The nearest value for things of `scope`. A project does not set one for those above."""
        above = self.workspace.all_scopes[self.workspace.all_scopes.index(scope) :]
        levels = (level for level in self.levels if level.scope in above)
        return next(((at.parsed[key], at) for at in levels if at.parsed[key] is not None), None)


def _parse(workspace: Workspace, path: Path, text: str) -> JSON:
    def parse() -> JSON:
        from taskp_toolkit.parsing import parse_file

        return parse_file(text, path)

    known = _last_parsed.get(path)
    if not known or known[0] != text:
        name = f"toolkit at {os.fspath(path)}"
        known = _last_parsed[path] = (text, workspace.cache.get(name, text, parse))
    return known[1]
