"""The daemon's life: accepting clients, and leaving when it is idle, outdated or told to."""

from __future__ import annotations

import os
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import taskp
import taskp_daemon
from taskp import JSON, Service, Workspace
from taskp_daemon.address import Address, network_variables
from taskp_daemon.lease import Lease
from taskp_daemon.pool import Pool, log
from taskp_daemon.protocol import Channel

TICK_SECONDS = 1


class Daemon:
    """Hosts the services of every installed plugin, and knows none of them by name."""

    def __init__(self, workspace: Workspace, options: JSON) -> None:
        self._workspace, self._options = workspace, options
        self._address = Address(workspace)
        self._services = {
            (plugin, offer.name): offer
            for plugin, offer in workspace.plugins.offers(Service.hook)
            if isinstance(offer, Service)
        }
        self._code = self._code_on_disk()
        self._started = time.monotonic()
        self._pool = Pool()
        self._clients: dict[Channel, threading.Thread] = {}
        self._until_exit: list[socket.socket] = []
        self._leaving = False
        self._alarm, self._bell = socket.socketpair()

    def serve(self) -> None:
        """Serve until it is time to leave, then let the runs that hold a session finish."""
        log.info("started as process %d", os.getpid())
        with socket.socket(fileno=self._options["descriptor"]) as listener:
            listener.set_inheritable(False)
            listener.setblocking(False)
            while not self._leaving:
                if listener in select.select([listener, self._alarm], [], [], TICK_SECONDS)[0]:
                    self._accept(listener)
                self._pool.expire(self._options["connection_seconds"])
                if not self._owns_socket():
                    self.leave("its socket was removed")
                elif self._pool.idle_seconds > self._options["idle_seconds"] and not self._clients:
                    self.leave("idle")
        self._unlink()
        self._pool.expire(0)
        for thread in self._clients.copy().values():
            thread.join()
        self._pool.expire(0)

    def leave(self, why: str) -> None:
        """Take no more clients."""
        if not self._leaving:
            self._leaving = True
            log.info("leaving: %s", why)
            self._bell.send(b"!")

    def terminate(self) -> None:
        """Leave now, and cancel the calls that are running."""
        self.leave("terminated")
        for channel in self._clients.copy():
            channel.shut()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError, ConnectionError):
            connection = listener.accept()[0]
            connection.setblocking(True)
            channel = Channel(connection)
            thread = self._clients[channel] = threading.Thread(target=self._greet, args=[channel])
            thread.start()

    def _greet(self, channel: Channel) -> None:
        try:
            match channel.receive():
                case {"op": "open_session"} as greeting:
                    self._lend(channel, greeting)
                case {"op": "status"}:
                    channel.send(**self._status())
                case {"op": "stop"}:
                    self._unlink()
                    # The client learns of the exit when this copy closes with the process.
                    self._until_exit.append(channel.socket.dup())
                    channel.send(lent=self._pool.lent)
                    self.leave("stopped")
        except ConnectionError:
            log.debug("a client disconnected before the reply")
        except Exception:
            log.exception("failed to serve a client")
        finally:
            del self._clients[channel]
            channel.close()

    def _lend(self, channel: Channel, greeting: JSON) -> None:
        if self._code != self._code_on_disk():
            self.leave("taskp or a plugin has changed")
        if self._leaving:
            self._unlink()
            return
        service = self._services.get((greeting["plugin"], greeting["service"]))
        if not service or greeting["network"] != network_variables(self._workspace.env):
            why = "its proxy or certificate variables differ" if service else "it is not installed"
            log.info("left %s to the client: %s", greeting["service"], why)
            channel.send(lent=False)
            return
        entry = self._pool.acquire(greeting["plugin"], service, greeting["settings"])
        keep = False
        try:
            keep = Lease(self._pool, entry, channel).serve()
        finally:
            self._pool.release(entry, keep=keep)

    def _status(self) -> dict[str, JSON]:
        return {
            "pid": os.getpid(),
            "health": "ok" if self._code == self._code_on_disk() else "outdated",
            "uptime_seconds": round(time.monotonic() - self._started),
            **{
                key: self._options[key]
                for key in ("log_level", "idle_seconds", "connection_seconds")
            },
            **self._pool.to_json(),
        }

    def _owns_socket(self) -> bool:
        with suppress(OSError):
            return bool(self._address.socket.stat().st_ino == self._options["inode"])
        return False

    def _unlink(self) -> None:
        with suppress(OSError), self._address.lock():
            if self._owns_socket():
                self._address.socket.unlink()

    def _code_on_disk(self) -> dict[str, int]:
        """What changes with an upgrade, or with an edit of a plugin that offers a service."""
        owners = {plugin for plugin, _ in self._services}
        modules = [p.module for p in self._workspace.plugins.plugins if p.name in owners]
        paths = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
        for module in [taskp, taskp_daemon, *modules]:
            path = Path(getattr(module, "__file__", None) or sys.executable)
            paths += path.parent.glob("*.py") if path.name == "__init__.py" else [path]
        times = {}
        for path in paths:
            with suppress(OSError):
                times[str(path)] = path.stat().st_mtime_ns
        return times
