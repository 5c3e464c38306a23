"""The client's side: a session that the daemon lends."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from taskp import JSON, Service, TaskpError, Workspace
from taskp_daemon.address import Address, network_variables
from taskp_daemon.protocol import Channel

if TYPE_CHECKING:
    from taskp.process import Cancel
    from taskp.services import Session

ATTEMPTS = 3


def open_session(workspace: Workspace, name: str, settings: JSON) -> Session | None:
    """A session in the daemon, which is started if need be; None if there is to be no daemon."""
    channel = _open(workspace, name, settings)
    return LeasedSession(workspace, name, settings, channel) if channel else None


class LeasedSession:
    """A session in the daemon. A request that may have arrived there is never sent again."""

    def __init__(self, workspace: Workspace, name: str, settings: JSON, channel: Channel) -> None:
        self._workspace, self._name, self._settings = workspace, name, settings
        self._channel: Channel | None = channel
        self._local: Session | None = None

    def call(self, request: JSON, cancel: Cancel) -> Iterator[JSON]:
        """Yield the replies to one request."""
        if cancel.is_set:
            raise TaskpError("cancelled")
        if self._local or not (channel := self._deliver(request)):
            service = self._workspace.plugins.one(Service, self._name)
            self._local = self._local or service.open(self._settings)
            yield from self._local.call(request, cancel)
            return
        message, fate = None, "ended"
        try:
            with cancel.on_cancel(channel.shut):
                while (message := channel.receive()) and "reply" in message:
                    yield message["reply"]
        except TimeoutError:
            message, fate = None, "stopped answering"
        finally:
            # Hanging up is what tells the daemon to cancel a call.
            if cancel.is_set or not (message and "end" in message):
                self._hang_up()
        if not message and cancel.is_set:
            raise TaskpError("cancelled")
        if not message:
            raise TaskpError(
                f"the daemon {fate} during the call, which may or may not have run",
                hint="it was not retried. `taskp daemon logs` may say why.",
            )
        if message["end"]:
            raise TaskpError(**message["end"])

    def close(self) -> None:
        """Give the session back, and wait until the next run could lease it."""
        if self._local:
            self._local.close()
        if self._channel:
            self._channel.shut(socket.SHUT_WR)
            # Pulses would outlast a timeout, so wait only for the first thing that comes.
            with suppress(OSError):
                self._channel.socket.settimeout(5)
                self._channel.socket.recv(1)
        self._hang_up()

    def _deliver(self, request: JSON) -> Channel | None:
        for _ in range(ATTEMPTS):
            self._channel = self._channel or _open(self._workspace, self._name, self._settings)
            if not self._channel:
                break
            try:
                self._channel.send(request=request)
                return self._channel
            except OSError:
                self._hang_up()
                self._workspace.warn(f"the daemon exited, so the {self._name} session restarts")
        return None

    def _hang_up(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None


def _open(workspace: Workspace, name: str, settings: JSON) -> Channel | None:
    address = Address(workspace)
    if address.is_unwanted():
        return None
    plugins = workspace.plugins
    service = plugins.one(Service, name)
    owner = next(plugin for plugin, offer in plugins.offers(Service.hook) if offer is service)
    if not any(plugin.target for plugin in plugins.plugins if plugin.name == owner):
        return None  # It is not installed, so it exists only in this process.
    greeting = {
        "op": "open_session",
        "plugin": owner,
        "service": name,
        "settings": settings,
        "network": network_variables(workspace.env),
    }
    problem = "it exited immediately"
    try:
        # A daemon that is leaving, idle or outdated, hangs up; nothing has been asked of it yet.
        for _ in range(ATTEMPTS):
            if not (channel := address.connect()) and address.why_no_autostart():
                return None
            if not (channel := channel or address.start()):
                continue
            with ExitStack() as unless_lent:
                unless_lent.callback(channel.close)
                if (answer := channel.ask(**greeting)) is None:
                    continue
                if not answer["lent"]:
                    return None
                unless_lent.pop_all()
                return channel
    except OSError as error:
        problem = str(error)
    workspace.warn(f"continuing without the daemon: {problem}. See `taskp daemon logs`.")
    return None
