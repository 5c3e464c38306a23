"""For testing skills and plugins with pytest. Enable it with `-p taskp.testing`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest

from taskp.testing.project import Outcome, Project

__all__ = ["Outcome", "Project", "project"]


@pytest.fixture
def project(tmp_path: Path) -> Iterator[Project]:
    """An empty project with a home directory of its own, in which to run the real `taskp`."""
    made = Project(tmp_path)
    yield made
    made.close()
