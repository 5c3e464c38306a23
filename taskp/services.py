"""Named services, which run in this process unless a host keeps them warm."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from taskp.plugin.types import Service, ServiceHost
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.process import Cancel
    from taskp.project.workspace import Workspace

__all__ = ["Session", "open_service"]


class Session(Protocol):
    """An open service, leased to one run at a time."""

    def call(self, request: JSON, cancel: Cancel) -> Iterator[JSON]:
        """Yield the replies to one request. Raises TaskpError; a host passes on no subclass."""

    def close(self) -> None:
        """Give it back, or shut it down."""


def open_service(
    workspace: Workspace, name: str, settings: JSON, *, hosted: bool = True
) -> Session:
    """Open a session of the named service; in this process unless `hosted`. The caller closes it.

    A host shares neither the caller's directory nor its environment, and may reuse the session
    to whoever gives equal settings. It shows nothing of them but a `label`, if they have one.
    """
    service = workspace.plugins.one(Service, name)
    for host in workspace.plugins.all(ServiceHost) if hosted else ():
        if session := host.open(workspace, name, settings):
            return session
    return service.open(settings)
