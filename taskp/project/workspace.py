"""Where taskp is working: the directory, the environment, and all that follows from them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

from taskp.cache import Cache
from taskp.errors import ExitCode, TaskpError
from taskp.plugin.manager import Registry
from taskp.project.config import Config, load_config, plugin_choices
from taskp.project.scope import Scope


class Workspace:
    """A directory and an environment, with their scopes, plugins and config.

    Nothing here touches the process's own directory or environment, so one process can have many.
    Config is read once; skills are found again each time. `plugins` adds modules or objects that
    are not installed, by name. `warn` is given each warning as it arises.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        *,
        plugins: Mapping[str, object] | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        try:
            self.cwd = Path(os.path.realpath(cwd or os.getcwd(), strict=True))
        except OSError as error:
            raise TaskpError(
                f"cannot work in {cwd or 'this directory'}: {error.strerror}"
            ) from None
        self.env: Mapping[str, str] = dict(os.environ if env is None else env)
        """The environment. Read this, never `os.environ`."""
        self.home = Path(os.path.realpath(self.env.get("HOME") or Path.home()))
        """The user's home directory."""
        self.warnings: list[str] = []
        """The warnings so far."""
        self._extra_plugins = plugins or {}
        self._on_warning = warn

    def warn(self, text: str) -> None:
        """Tell the user, once, of something that does not stop the command."""
        if text not in self.warnings:
            self.warnings.append(text)
            if self._on_warning:
                self._on_warning(text)

    def at(self, cwd: str | os.PathLike[str], env: Mapping[str, str] | None = None) -> Workspace:
        """A workspace like this one in another directory or environment, with fresh config."""
        env = self.env if env is None else env
        return Workspace(cwd, env, plugins=self._extra_plugins, warn=self._on_warning)

    def repository_of(self, directory: Path) -> Path | None:
        """The git work tree that contains `directory`. A repository at home is not a project."""
        candidate, below, home = str(directory), None, str(self.home)
        while candidate not in (home, below):
            if os.path.exists(os.path.join(candidate, ".git")):
                return Path(candidate)
            candidate, below = os.path.dirname(candidate), candidate
        return None

    @cached_property
    def project_scopes(self) -> Sequence[Scope]:
        """The working directory and those above it, up to home or else the git root."""
        chain = [self.cwd, *self.cwd.parents]
        if self.home in chain:
            chain = chain[: chain.index(self.home)]
        else:
            chain = chain[: chain.index(self.repository_of(self.cwd) or self.cwd) + 1]
        return [Scope("local" if root == self.cwd else "parent", root) for root in chain]

    @property
    def global_scope(self) -> Scope:
        """The user's own scope."""
        return Scope("global", self.home)

    @property
    def all_scopes(self) -> Sequence[Scope]:
        """Every scope, nearest first."""
        return [*self.project_scopes, self.global_scope]

    @cached_property
    def scopes(self) -> Sequence[Scope]:
        """The scopes whose skills are visible, nearest first: none above one that isolates."""
        for scope, value in self.config.layers("isolate"):
            if value:
                return self.all_scopes[: self.all_scopes.index(scope) + 1]
        return self.all_scopes

    @cached_property
    def project_root(self) -> Path:
        """The git root, else the nearest directory with `.taskp`, else the working directory."""
        marked = (s.root for s in self.project_scopes if os.path.isdir(s.root / ".taskp"))
        return self.repository_of(self.cwd) or next(marked, self.cwd)

    @property
    def cache_directory(self) -> Path:
        """For what can be computed again. It may not exist yet."""
        return self._user_directory("XDG_CACHE_HOME", ".cache")

    @cached_property
    def state_directory(self) -> Path:
        """For what taskp remembers. It may not exist yet."""
        return self._user_directory("XDG_STATE_HOME", ".local/state")

    @cached_property
    def plugins(self) -> Registry:
        """The loaded plugins."""
        cache = Cache(self.cache_directory)
        disabled, prefer = plugin_choices(self, cache)
        return Registry(
            cache, disabled=disabled, prefer=prefer, extra=self._extra_plugins, warn=self.warn
        )

    @cached_property
    def cache(self) -> Cache:
        """The cache; what it contains is dropped when the plugins change."""
        return Cache(self.cache_directory, self.plugins.fingerprint)

    @cached_property
    def config(self) -> Config:
        """The merged config.toml files."""
        return load_config(self)

    def with_context(self, cwd: Path, env: Mapping[str, str]) -> Workspace:
        """A copy with another directory and environment, but the same project and config."""
        twin = copy(self)
        twin.cwd, twin.env, twin.project_root = cwd.resolve(), dict(env), self.project_root
        return twin

    def uncached(self) -> Workspace:
        """This workspace without a cache, for work whose whole result is cached instead."""
        twin = copy(self)
        twin.plugins = self.plugins
        twin.cache = Cache(None)
        return twin

    def require_plugins(self) -> None:
        """Raise unless every plugin that config requires is active."""
        states = {plugin.name: plugin.error or plugin.state for plugin in self.plugins.plugins}
        for _, names in self.config.layers("plugins.required"):
            for name in names:
                if (state := states.get(name, "not installed")) != "active":
                    raise TaskpError(
                        f"the required plugin {name} is not active: {state}",
                        code=ExitCode.CONFIG,
                        hint="`taskp plugins` shows each plugin and its state.",
                    )

    def _user_directory(self, variable: str, default: str) -> Path:
        base = self.env.get(variable, "")
        return (Path(base) if os.path.isabs(base) else self.home / default) / "taskp"
