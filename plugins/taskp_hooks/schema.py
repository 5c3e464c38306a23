"""The shape of a skill's `hooks`."""

from __future__ import annotations

from typing import TypedDict


class Hooks(TypedDict, total=False):
    """Each is a command, or a list of them."""

    before: str | list[str]
    after: str | list[str]
    on_failure: str | list[str]
