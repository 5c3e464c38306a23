"""The keys of config.toml, and how the values of several files merge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from taskp.plugin.lazy import lazy
from taskp.plugin.types import ConfigKey
from taskp.project.scope import Scope
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace


CORE_KEYS = (
    ConfigKey(
        name="isolate",
        type=bool,
        default=False,
        description="Hide the skills of parent directories and of the home directory.",
        example="true",
        applies_untrusted=True,
    ),
    ConfigKey(
        name="cli.command_timeout_ms",
        type=lazy("taskp.validation:Milliseconds"),
        description="Time limit for each shell step and hook that sets none.",
        example='"10m"',
    ),
    ConfigKey(
        name="plugins.disabled",
        type=list[str],
        default=(),
        description="Plugins that are not loaded.",
        example='["daemon"]',
        user_only=True,
    ),
    ConfigKey(
        name="plugins.required",
        type=list[str],
        default=(),
        description="Plugins without which nothing runs.",
        example='["gateway"]',
        applies_untrusted=True,
    ),
    ConfigKey(
        name="plugins.prefer",
        type=dict[str, str],
        description="For a name that two plugins offer, the plugin to take it from.",
        example='{ fetch = "acme_fetch" }',
        user_only=True,
    ),
)


def config_path(scope: Scope) -> Path:
    """Where a scope's config lies, if it has one."""
    return scope.root / ".taskp" / "config.toml"


def config_keys(workspace: Workspace) -> Mapping[str, ConfigKey]:
    """Every key that config.toml may contain, by dotted name."""
    return {key.name: key for key in (*CORE_KEYS, *workspace.plugins.all(ConfigKey))}


def merge(key: ConfigKey, values: Sequence[JSON]) -> JSON:
    """Values of one key, nearest first, as one. Tables merge by field."""

    def over(near: JSON, far: JSON) -> JSON:
        if not (isinstance(near, dict) and isinstance(far, dict)):
            return near
        if key.whole_entries:
            return far | near
        return far | {name: over(value, far.get(name)) for name, value in near.items()}

    merged = values[-1]
    for value in reversed(values[:-1]):
        merged = over(value, merged)
    return merged
