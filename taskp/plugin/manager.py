"""Finding and loading plugins, and knowing which of them offers what."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from functools import cached_property
from importlib import import_module
from threading import Lock
from typing import Any, TypeVar

import pluggy

from taskp import hookspecs
from taskp.cache import Cache, digest
from taskp.errors import ExitCode, Place, TaskpError, describe_error, did_you_mean
from taskp.plugin.isolation import OnError, call_isolated
from taskp.plugin.types import Offer

GROUP = "taskp"
OfferT = TypeVar("OfferT", bound=Offer)


class Plugin:
    """One installed plugin and what became of it."""

    def __init__(self, name: str, target: str, distribution: str, version: str) -> None:
        self.name = name
        self.target = target
        self.distribution = distribution
        self.version = version
        self.module: Any = None
        self.disabled = False
        self.error: str | None = None

    @property
    def state(self) -> str:
        """`active`, `disabled` or `broken`."""
        return "disabled" if self.disabled else "broken" if self.error else "active"


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        # Inspecting every name that a plugin imports would be half the cost of loading it.
        return super().parse_hookimpl_opts(plugin, name) if name.startswith("taskp_") else None

    def parse_hookspec_opts(self, module_or_class: Any, name: str) -> Any:
        return None if name.startswith("__") else super().parse_hookspec_opts(module_or_class, name)


class Registry:
    """The plugins of one workspace."""

    def __init__(
        self,
        cache: Cache,
        *,
        disabled: Collection[str] = (),
        prefer: Mapping[str, str],
        extra: Mapping[str, object],
        warn: Callable[[str], None],
    ) -> None:
        self.manager = _Manager(GROUP)
        self.manager.add_hookspecs(hookspecs)
        self.hook = self.manager.hook
        """pluggy's hook callers, for `firstresult` hooks. Exceptions pass through."""
        self._core_lock = Lock()
        self._prefer = prefer
        self._warn = warn
        self._offers: dict[str, list[tuple[str, Offer]]] = {}
        self._by_kind: dict[type, list[tuple[str, Any]]] = {}
        # Installing or removing a distribution changes the directory that contains it.
        stamp = str([_modified(entry or ".") for entry in sys.path])
        found = cache.get(f"entry points on {sys.path}", stamp, _scan_entry_points)
        self.plugins = [Plugin(*entry) for entry in found]
        for name, module in extra.items():
            self.plugins.append(Plugin(name, "", "", ""))
            self.plugins[-1].module = module
        names = {plugin.name for plugin in self.plugins}
        for name in sorted(set(disabled) - names):
            near = did_you_mean(name, names) or "see `taskp plugins`."
            warn(f"cannot disable the unknown plugin {name}; {near}")
        for plugin in self.plugins:
            plugin.disabled = plugin.name in disabled
        # With all specifications in place first, a hook that does not fit breaks its own plugin.
        for stage in (self._import, self._register):
            for plugin in self.plugins:
                try:
                    if plugin.state == "active":
                        stage(plugin)
                except (Exception, SystemExit) as error:
                    self._break(plugin, error)

    @cached_property
    def fingerprint(self) -> str:
        """Changes when a plugin is installed, edited, disabled or broken."""
        stamps = (
            f"{p.name} {p.version} {p.state} {_modified(getattr(p.module, '__file__', None))}"
            for p in self.plugins
        )
        return digest(repr(self._prefer), *stamps)

    def offers(self, hook: str) -> Sequence[tuple[str, Offer]]:
        """Each record that a registration hook yields, with its plugin's name."""
        if hook not in self._offers:
            self._offers[hook] = self._collect(hook)
        return self._offers[hook]

    def all(self, kind: type[OfferT]) -> list[OfferT]:
        """The records of one kind. Of several with one name, only a preferred one."""
        return [offer for _, offer in self._candidates(kind)]

    def find(self, kind: type[OfferT], name: str) -> OfferT | None:
        """The record of that kind and name, if a plugin offers it."""
        found = self._candidates(kind, name)
        if len(found) > 1:
            first, second = found[0][0], found[1][0]
            raise TaskpError(
                f'the plugins {first} and {second} both offer the {kind.kind} "{name}"',
                code=ExitCode.CONFIG,
                hint=f'choose under [plugins.prefer] in ~/.taskp/config.toml: {name} = "{first}"',
            )
        return found[0][1] if found else None

    def one(
        self,
        kind: type[OfferT],
        name: str,
        *,
        place: Place | None = None,
        code: int = ExitCode.CONFIG,
    ) -> OfferT:
        """The record of that kind and name, or an error that says what is missing."""
        if offer := self.find(kind, name):
            return offer
        known = sorted({offer.name for offer in self.all(kind)})
        hints = [
            did_you_mean(name, known) or (f"there are: {', '.join(known)}." if known else None),
            self.absent(),
        ]
        raise TaskpError(
            f'no active plugin offers the {kind.kind} "{name}"',
            code=code,
            place=place,
            hint=" ".join(filter(None, hints)) or None,
        )

    def absent(self) -> str | None:
        """A sentence on the plugins that are off, any of which may be what is missing."""
        off = [f"{p.name} ({p.state})" for p in self.plugins if p.state != "active"]
        return f"These plugins are disabled: {', '.join(off)}." if off else None

    def is_active(self, name: str) -> bool:
        """Whether a plugin is installed, enabled and not broken."""
        return self.manager.has_plugin(name)

    def is_implemented(self, hook: str) -> bool:
        """Whether any active plugin implements the hook."""
        caller = getattr(self.hook, hook, None)
        return bool(caller and caller.get_hookimpls())

    def call(
        self, hook: str, on_error: OnError, /, *, skip: Container[str] = (), **arguments: Any
    ) -> list[tuple[str, Any]]:
        """Call a hook, and return each result with its plugin's name.

        `on_error` gets the name and exception of a plugin that raises, and the others still run.
        """
        caller = getattr(self.hook, hook, None)
        return call_isolated(caller, on_error, skip, arguments) if caller else []

    def gather(self, hook: str, /, **arguments: Any) -> list[Any]:
        """Everything that plugins yield from a hook. A crash is an error that names the plugin."""

        def fail(plugin: str, error: Exception) -> None:
            if isinstance(error, TaskpError):
                raise error
            message = f"plugin {plugin} failed in {hook}: {describe_error(error)}"
            raise TaskpError(message) from error

        return [item for _, items in self.call(hook, fail, **arguments) for item in items]

    def register_core(self, implementations: Callable[[], object]) -> None:
        """Register the engine's own hook implementations, once."""
        with self._core_lock:
            if not self.manager.has_plugin(GROUP):
                self.manager.register(implementations(), GROUP)

    def _candidates(self, kind: type[OfferT], name: str | None = None) -> list[tuple[str, OfferT]]:
        if (kept := self._by_kind.get(kind)) is None:
            found = [(p, o) for p, o in self.offers(kind.hook) if isinstance(o, kind)]
            chosen = {o.name for p, o in found if self._prefer.get(o.name) == p}
            kept = [(p, o) for p, o in found if o.name not in chosen or self._prefer[o.name] == p]
            self._by_kind[kind] = kept
        return kept if name is None else [pair for pair in kept if pair[1].name == name]

    def _import(self, plugin: Plugin) -> None:
        if plugin.module is None:
            module, _, attribute = plugin.target.partition(":")
            with redirect_stdout(sys.stderr):  # stdout may be for JSON or a protocol.
                imported = import_module(module)
            plugin.module = getattr(imported, attribute) if attribute else imported
        for specifications in getattr(plugin.module, "taskp_hookspecs", tuple)():
            self.manager.add_hookspecs(specifications)

    def _register(self, plugin: Plugin) -> None:
        self.manager.register(plugin.module, plugin.name)

    def _collect(self, hook: str) -> list[tuple[str, Any]]:
        def disable(plugin: str, error: Exception) -> None:
            self._break(self._plugin(plugin), error)

        collected: list[tuple[str, Any]] = []
        for name, result in sorted(self.call(hook, disable), key=lambda pair: pair[0]):
            try:
                items = list(result)
                for item in items:
                    if getattr(item, "hook", None) != hook:
                        raise TypeError(f"{hook} cannot yield a {type(item).__name__}")
                collected.extend((name, item) for item in items)
            except Exception as error:
                disable(name, error)
        return collected

    def _plugin(self, name: str) -> Plugin:
        return next(plugin for plugin in self.plugins if plugin.name == name)

    def _break(self, plugin: Plugin, error: BaseException) -> None:
        plugin.error = describe_error(error)
        if plugin.module is not None and self.manager.is_registered(plugin.module):
            self.manager.unregister(plugin.module)
        for hook, offers in self._offers.items():
            self._offers[hook] = [pair for pair in offers if pair[0] != plugin.name]
        self._by_kind.clear()
        self._warn(f"plugin {plugin.name} is broken: {plugin.error}")


def _scan_entry_points() -> list[list[str]]:
    from importlib.metadata import entry_points

    about: dict[object, list[str]] = {}
    found = []
    for entry in entry_points(group=GROUP):
        # Reading a distribution's metadata is slow, and most entries share ours.
        if entry.dist not in about:
            metadata = entry.dist.metadata if entry.dist else None
            about[entry.dist] = [metadata["Name"], metadata["Version"]] if metadata else ["", ""]
        found.append([entry.name, entry.value, *about[entry.dist]])
    return sorted(found)


def _modified(path: str | None) -> int:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns if path else 0
    return 0
