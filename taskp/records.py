"""The one way that taskp and its plugins declare plain data."""

from __future__ import annotations

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from inspect import Parameter, Signature
from typing import Any, TypeAlias, TypeVar, dataclass_transform

JSON: TypeAlias = Any
"""Text, a number, a boolean, None, or lists and dictionaries of these."""

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Make `cls` a frozen, keyword-only dataclass.

    `dataclass` compiles six methods for each class, which is slow enough to show in start-up.
    Records share theirs.
    """
    dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)
    declared = fields(cls)  # type: ignore[arg-type]
    names = {each.name for each in declared if each.init}
    has_post_init = hasattr(cls, "__post_init__")
    defaults = {each.name: each.default for each in declared if each.default is not MISSING}
    factories = {e.name: e.default_factory for e in declared if e.default_factory is not MISSING}
    required = names - defaults.keys() - factories.keys()

    def initialise(self: T, **given: Any) -> None:
        if not required <= given.keys() <= names:
            wrong = (required - given.keys()) | (given.keys() - names)
            faults = [f"{'needs' if n in names else 'has no'} {n!r}" for n in wrong]
            raise TypeError(f"{cls.__name__} {' and '.join(sorted(faults))}")
        values = vars(self)
        values |= defaults
        for name, make in factories.items():
            if name not in given:
                values[name] = make()
        values |= given
        if has_post_init:
            self.__post_init__()  # type: ignore[attr-defined]

    for name, method in {"__init__": initialise, **_SHARED}.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return cls


def _values(self: Any) -> tuple[Any, ...]:
    return tuple(getattr(self, each.name) for each in fields(self))


def _represent(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self))
    return f"{type(self).__name__}({shown})"


def _refuse(self: Any, name: str, value: Any = None) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


class _Signature:
    """A record's `__signature__`, built only when `help()` or an editor asks for it."""

    def __get__(self, instance: object, cls: Any) -> Signature:
        parameters = [
            Parameter(
                each.name, Parameter.KEYWORD_ONLY, default=_default(each), annotation=each.type
            )
            for each in fields(cls)
            if each.init
        ]
        return Signature(parameters)


def _default(each: Field[Any]) -> Any:
    if each.default_factory is not MISSING:
        return each.default_factory()
    return Parameter.empty if each.default is MISSING else each.default


_SHARED = {
    "__signature__": _Signature(),
    "__repr__": _represent,
    "__eq__": lambda self, other: type(self) is type(other) and _values(self) == _values(other),
    "__hash__": lambda self: hash(_values(self)),
    "__setattr__": _refuse,
    "__delattr__": _refuse,
}
