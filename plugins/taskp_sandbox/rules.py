"""A policy as the rules that a back end enforces on one process."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from os.path import dirname
from pathlib import Path
from typing import Literal, NamedTuple

from taskp_sandbox.places import git_control_files, is_personal, linked_git_directories
from taskp_sandbox.policy import Grant, Policy
from taskp_sandbox.scan import Found, Scanner

Access = Literal["hide", "read", "write"]


class Rules(NamedTuple):
    """Access by resolved, existing path. The deepest entry decides; the default is `read`."""

    paths: Mapping[str, Access]
    """What every back end enforces."""
    guards: Mapping[str, Access] = {}
    """Exceptions inside writable folders, which Landlock cannot enforce."""
    network: bool = False
    """Whether the process may reach any host."""

    def in_order(self) -> list[tuple[str, Access]]:
        """Every entry, each after those for the folders above it."""
        return sorted({**self.paths, **self.guards}.items())


def access_at(paths: Mapping[str, Access], path: str) -> Access:
    """The access that the deepest entry at or above `path` gives."""
    while path and path not in paths:
        path = path.rpartition("/")[0]
    return paths.get(path or "/", "read")


class Layout:
    """The places of a policy with a grant."""

    def __init__(self, policy: Policy, grant: Grant, scanner: Scanner) -> None:
        self._grant, self._scanner = grant, scanner
        root = policy.workspace.project_root
        self._git = list(map(str, linked_git_directories(root)))
        paths: dict[str, Access] = {}
        for each in (root, *policy.inputs):
            paths |= _writable(each, policy.workspace.home)
        paths |= dict.fromkeys(map(str, grant.write), "write")
        self._roots = [Path(path) for path, access in paths.items() if access == "write"]
        paths |= dict.fromkeys([*self._git, str(policy.temporary)], "write")
        self._fixed = Found([], [], [])
        for store in (str(store) for store in policy.stores if paths.get(str(store)) != "write"):
            if os.path.isfile(store) and access_at(paths, store) == "write":
                self._fixed.secret.append(store)  # Treated like a `.env` file.
            else:
                paths[store] = "hide"
        paths |= {p: "read" for p in map(str, grant.read) if access_at(paths, p) == "hide"}
        for denial in policy.denials:
            if denial.matches(denial.start) or denial.matches(f"{denial.start}/\0/\0"):
                (self._fixed.secret if denial.reading else self._fixed.protected).append(
                    denial.start
                )
        paths |= {p: "hide" for p in self._fixed.secret if access_at(paths, p) != "write"}
        self._paths = paths
        self._places = [*map(str, policy.executed_places()), *self._fixed.protected]

    def find(self) -> Found:
        """The guarded paths as they are now. The protected ones need not exist."""
        found = self._scanner.scan(self._roots)
        protected = {*self._git}
        for path in {*found.protected, *self._places}:
            protected.add(path)
            if os.path.islink(path):
                protected.add(os.path.realpath(path))
        for git in [path for path in protected if path in self._git or _is_git_directory(path)]:
            protected.remove(git)
            protected.update(git_control_files(git))
        secret = {*found.secret, *self._fixed.secret}
        return Found(
            self._except(secret, self._grant.write),
            self._except([p for p in protected if self.is_writable(p)], self._grant.write),
            found.folders,
        )

    def unchangeable(self, found: Found) -> list[str]:
        """The paths in writable folders that a process must leave as they are."""
        return [*found.protected, *filter(self.is_writable, found.secret)]

    def is_writable(self, path: str) -> bool:
        """Whether a path is in a writable folder, whatever guards it."""
        return access_at(self._paths, path) == "write"

    def may_change(self, file: str, found: Found) -> bool:
        """Whether a grant names this file, or a folder of it inside a protected folder."""
        places = [place for place in self._grant.write if Path(file).is_relative_to(place)]
        return any(place.is_relative_to(path) for place in places for path in found.protected)

    def rules(self, found: Found, visible: Iterable[str] = ()) -> Rules:
        """The rules for a process that starts now. `visible` are secret files not to hide."""
        # A model can turn a path inside a writable folder into a link, so none is granted again.
        paths = {
            path: access
            for path, access in self._paths.items()
            if _is_plain(path) and not (access == "write" and self._is_inside_writable(path))
        }
        guards: dict[str, Access] = {
            path: "read" for path in self.unchangeable(found) if _is_plain(path)
        }
        for path in self._except({*found.secret}.difference(visible), self._grant.read):
            if os.path.exists(real := os.path.realpath(path)):
                (guards if self.is_writable(real) else paths)[real] = "hide"
        hidden = {path: access for path, access in guards.items() if access == "hide"}
        guards = {
            path: access
            for path, access in guards.items()
            if access_at(hidden, dirname(path)) != "hide"
        }
        # A grant inside a guarded folder opens that part of it.
        opened = [path for path in map(str, self._grant.write) if _is_plain(path)]
        guards |= {path: "write" for path in opened if self.may_change(path, found)}
        return Rules(paths, guards, self._grant.network)

    def _is_inside_writable(self, path: str) -> bool:
        return path != "/" and self.is_writable(dirname(path))

    def _except(self, paths: Iterable[str], granted: Iterable[Path]) -> list[str]:
        named = set(map(str, granted))
        return [path for path in paths if not (named and os.path.realpath(path) in named)]


def _writable(root: Path, home: Path) -> dict[str, Access]:
    """At or above home, only the entries of home that can belong to a project are writable."""
    if not home.is_relative_to(root):
        return {str(root): "write"}
    paths: dict[str, Access] = {}
    if root != home and os.path.exists(root / ".git"):
        paths = {str(root): "write", str(home): "read"}
    return paths | dict.fromkeys(_ordinary_entries(home), "write")


def _ordinary_entries(home: Path) -> Iterator[str]:
    with suppress(OSError), os.scandir(home) as entries:
        yield from (e.path for e in entries if not (is_personal(e.name) or e.is_symlink()))


def _is_git_directory(path: str) -> bool:
    return path.endswith(".git") and os.path.isdir(path) and not os.path.islink(path)


def _is_plain(path: str) -> bool:
    return (os.path.isdir(path) or os.path.isfile(path)) and os.path.realpath(path) == path
