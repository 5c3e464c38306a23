"""For testing skills and plugins with pytest. Enable it with `-p taskp.testing`."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from taskp.testing.model_server import ModelServer, Received
from taskp.testing.project import Outcome, Project
from taskp.testing.wire_formats import Call, Reply, call

__all__ = [
    "Call",
    "ModelServer",
    "Outcome",
    "Project",
    "Received",
    "Reply",
    "call",
    "model",
    "project",
]


def pytest_configure() -> None:
    """Let commands hear the signals that tests send, even if pytest was started with `&`.

    A child inherits an ignored signal, but not a handler.
    """
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def project(tmp_path: Path) -> Iterator[Project]:
    """An empty project with a home directory of its own, in which to run the real `taskp`."""
    made = Project(tmp_path)
    yield made
    made.close()


@pytest.fixture
def model(project: Project) -> Iterator[ModelServer]:
    """A scripted model server, which the project's home config names as the default model."""
    with ModelServer() as server:
        server.configure(project)
        yield server
