"""A shell variable or function, as one script leaves it for the next."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from taskp.records import JSON

Kind = Literal["text", "array", "map", "function", "directory", "unset", "unavailable"]


class Variable(NamedTuple):
    """One entry of a run's state, or a change to it."""

    name: str
    """A function's name ends in `()`, since a variable may have the same one."""
    value: str = ""
    """The text, the function's definition or the directory; if `unavailable`, the reason."""
    kind: Kind = "text"
    """`map` is an associative array. `unset` also hides a variable of the caller's environment.
    A script that reads an `unavailable` one is refused."""
    exported: bool = False
    """Whether programs get it too, in their environment."""
    secret: bool = False
    """It must not be stored: a `secret` step set it, it contains a secret or a URL with a password,
    or its name looks like a credential's."""
    items: tuple[tuple[str, str], ...] = ()
    """The keys and elements of an array or map. For a function, the values that it mentions."""
    attributes: str = ""
    """Other options of `declare`, such as `i` for an integer."""

    def __repr__(self) -> str:
        return f"<Variable {self.name}: {self.kind}>"

    @property
    def texts(self) -> list[str]:
        """Every text that it contains."""
        return [text for text in (self.value, *(item for _, item in self.items)) if text]

    def to_json(self) -> dict[str, JSON]:
        """What `from_json` reads. It contains the value, secret or not."""
        return self._asdict() | {"items": [list(item) for item in self.items]}

    @classmethod
    def from_json(cls, data: Mapping[str, JSON]) -> Variable:
        """The variable that `to_json` wrote."""
        return cls(**{**data, "items": tuple(map(tuple, data.get("items", ())))})


def as_variables(exports: Mapping[str, str | None]) -> list[Variable]:
    """The changes that export these texts, and unset the names that have None."""
    return [
        Variable(name, kind="unset") if text is None else Variable(name, text, exported=True)
        for name, text in exports.items()
    ]
