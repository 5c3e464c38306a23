"""The shape of a skill's `sandbox`."""

from __future__ import annotations

from typing import TypedDict


class Table(TypedDict, total=False):
    """What a skill's commands may do beyond the default."""

    network: bool
    """Reach any host."""
    write: list[str] | str
    """Files and folders to read and write."""
    read: list[str] | str
    """Hidden files and folders to read."""
    env: list[str] | str
    """Variables to keep, by name or glob."""


Setting = Table | bool
