"""The one way that taskp and its plugins declare plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar, dataclass_transform

JSON: TypeAlias = Any
"""Text, a number, a boolean, None, or lists and dictionaries of these."""

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Make `cls` a frozen, keyword-only dataclass."""
    return dataclass(frozen=True, kw_only=True)(cls)
