"""Named services, which run in this process unless a host keeps them warm."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from taskp.offers import Service, ServiceHost
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.process import Cancel
    from taskp.workspace import Workspace


class Session(Protocol):
    """An open service, lent to one run at a time."""

    def call(self, request: JSON, cancel: Cancel) -> Iterator[JSON]:
        """Yield the replies to one request. Raises TaskpError."""

    def close(self) -> None:
        """Give it back, or shut it down."""


def open_service(workspace: Workspace, name: str, settings: JSON) -> Session:
    """Open a session of the named service. The caller closes it."""
    service = workspace.plugins.one(Service, name)
    for host in workspace.plugins.all(ServiceHost):
        if session := host.open(workspace, name, settings):
            return session
    return service.open(settings)
