"""What an input's `options` may hold."""

from __future__ import annotations

from typing import TypedDict

from taskp import JSON, Input
from taskp.validation import Fault, validate


class _TagOptions(TypedDict, total=False):
    pattern: str


class _BranchOptions(_TagOptions, total=False):
    remote: bool


def read_options(spec: Input) -> tuple[dict[str, JSON], list[Fault]]:
    """The input's options, and what is wrong with them."""
    shape = _TagOptions if spec.type == "git-tag" else _BranchOptions
    return validate(shape, dict(spec.options), ("options",))
