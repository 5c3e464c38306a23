"""config.toml: the user's file, then each project directory's, merged."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from taskp.cache import Cache, digest
from taskp.errors import ExitCode
from taskp.files import read_text
from taskp.plugin.types import ConfigKey
from taskp.project.config_keys import config_keys, config_path, merge
from taskp.project.scope import Scope
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace


class Config:
    """Validated settings by dotted name, as plain JSON."""

    def __init__(
        self,
        workspace: Workspace,
        files: Sequence[tuple[Scope, Mapping[str, JSON]]],
        ignored: Collection[tuple[Scope, str]] = (),
    ) -> None:
        self._workspace = workspace
        self.files = files
        """What each file sets, nearest first, with the settings that are ignored."""
        self.ignored = ignored
        """The settings of an untrusted project that do not apply, by scope and name."""
        self._keys: Mapping[str, ConfigKey] = {}

    def __getitem__(self, name: str) -> JSON:
        """The merged value, or the key's default. `taskp.validation.convert` gives it its type."""
        self._keys = self._keys or config_keys(self._workspace)
        key, values = self._keys[name], [value for _, value in self.layers(name)]
        return merge(key, values) if values else key.default

    def layers(self, name: str) -> Iterator[tuple[Scope, JSON]]:
        """What each file that sets the key says, nearest first."""
        return (
            (scope, values[name])
            for scope, values in self.files
            if name in values and (scope, name) not in self.ignored
        )


def load_config(workspace: Workspace) -> Config:
    """Read and validate the workspace's config files. Raises TaskpError."""
    texts = [(scope, text) for scope in workspace.all_scopes if (text := _read(scope))]
    if not texts:
        return Config(workspace, [])

    def parse() -> JSON:
        from taskp.project.config_parser import parse_files

        return parse_files(workspace, texts)

    name = f"config of {[str(scope.root) for scope, _ in texts]} at {workspace.home}"
    files, warnings = workspace.cache.get(name, digest(*(text for _, text in texts)), parse)
    for warning in warnings:
        workspace.warn(warning)
    return Config(workspace, list(zip((scope for scope, _ in texts), files, strict=True)))


def plugin_choices(workspace: Workspace, cache: Cache) -> tuple[set[str], Mapping[str, str]]:
    """The plugins that the user turned off, and those preferred. Read before any plugin loads."""
    disabled = set(workspace.env.get("TASKP_DISABLE_PLUGINS", "").replace(",", " ").split())
    if not (text := _read(workspace.global_scope)):
        return disabled, {}
    path = config_path(workspace.global_scope)

    def parse() -> JSON:
        from taskp.project.config_parser import parse_plugins_table

        return parse_plugins_table(path, text)

    values = cache.get(f"plugins of {path}", text, parse)
    return disabled.union(values.get("plugins.disabled", ())), values.get("plugins.prefer", {})


def _read(scope: Scope) -> str:
    path = config_path(scope)
    return read_text(path, code=ExitCode.CONFIG) if os.path.lexists(path) else ""
