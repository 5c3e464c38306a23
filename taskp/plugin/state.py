"""Typed storage for the data that plugins keep with a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class StateKey(Generic[T]):
    """A key into `run.state` for a value of type T. Create one at module level."""


class State:
    """A mapping from StateKey to value, in which each key determines its value's type."""

    def __init__(self, initial: Mapping[StateKey[Any], Any]) -> None:
        self._values = dict(initial)

    def __contains__(self, key: StateKey[Any]) -> bool:
        return key in self._values

    def __getitem__(self, key: StateKey[T]) -> T:
        value: T = self._values[key]
        return value

    def __setitem__(self, key: StateKey[T], value: T) -> None:
        self._values[key] = value

    def get(self, key: StateKey[T]) -> T | None:
        """The value, or None."""
        return self._values.get(key)

    def setdefault(self, key: StateKey[T], default: T) -> T:
        """The value, after storing `default` if there was none."""
        value: T = self._values.setdefault(key, default)
        return value

    def pop(self, key: StateKey[T]) -> T | None:
        """Remove the value and return it, or None."""
        value: T | None = self._values.pop(key, None)
        return value

    def clear(self) -> None:
        """Remove every value."""
        self._values.clear()
