"""References to code that is imported when it is first used."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeVar

from taskp.errors import TaskpError

T = TypeVar("T")


class Lazy:
    """Stands in for the object at `package.module:name`."""

    def __init__(self, target: str) -> None:
        self.target = target
        self._loaded: Any = None

    def load(self) -> Any:
        module, _, name = self.target.partition(":")
        try:
            return getattr(import_module(module), name)
        except Exception as error:
            raise TaskpError(
                f"cannot load {self.target}: {type(error).__name__}: {error}",
                hint="`taskp plugins --check` shows which plugin names it.",
            ) from error

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._loaded is None:
            self._loaded = self.load()
        return self._loaded(*args, **kwargs)

    def __repr__(self) -> str:
        return f"lazy({self.target!r})"


def lazy(target: str) -> Any:
    """Name a function, class or command as `package.module:name` without importing it."""
    return Lazy(target)


def load(value: T) -> T:
    """The object behind a lazy reference; anything else as it is."""
    return value.load() if isinstance(value, Lazy) else value


def lazy_attributes(
    namespace: dict[str, Any], names_by_module: Mapping[str, Sequence[str]]
) -> Callable[[str], Any]:
    """A module's `__getattr__`, which imports each of these names when it is first used."""
    modules = {name: module for module, names in names_by_module.items() for name in names}

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return namespace.setdefault(name, getattr(import_module(modules[name]), name))

    return get
