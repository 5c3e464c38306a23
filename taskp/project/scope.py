"""A directory that can contain skills and config."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple


class Scope(NamedTuple):
    """A directory that may contain skills and settings: the working one, one above it, or home."""

    kind: Literal["local", "parent", "global"]
    """`local` is the working directory, and `global` is home."""
    root: Path
    """The directory."""
