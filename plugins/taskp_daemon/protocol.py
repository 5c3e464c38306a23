"""What the daemon and its clients say to each other: one JSON object on each line.

A client opens with `{"op": ...}`. After `open_session` it sends any number of `{"request": ...}`,
and each is answered by any number of `{"reply": ...}` and then one `{"end": error or null}`.
While the daemon works it also sends `{"pulse": true}`, so that silence means that it is stuck.
"""

from __future__ import annotations

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from taskp import JSON, TaskpError

VERSION = 1
PATIENCE_SECONDS = 15
"""How long a client waits for what the daemon does at once."""
PULSE_SECONDS = 2


class Channel:
    """One end of a connection."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._lines = connection.makefile("rb")
        self._sending = threading.Lock()

    def send(self, **message: JSON) -> None:
        """Send a message. After an OSError the other end has not got it."""
        with self._sending:
            self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> JSON:
        """The next whole message, or None when the other end has exited. May raise TimeoutError."""
        with suppress(ConnectionError):
            while (line := self._lines.readline()).endswith(b"\n"):
                if "pulse" not in (message := json.loads(line)):
                    return message
        return None

    @contextmanager
    def pulsing(self) -> Iterator[None]:
        """Keep the other end's `receive` from timing out while the block works."""
        done = threading.Event()

        def pulse() -> None:
            with suppress(OSError):
                while not done.wait(PULSE_SECONDS):
                    self.send(pulse=True)

        thread = threading.Thread(target=pulse)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def ask(self, **message: JSON) -> JSON:
        """Send a message and receive the answer."""
        try:
            self.send(**message)
        except ConnectionError:
            return None
        return self.receive()

    def shut(self, how: int = socket.SHUT_RDWR) -> None:
        """Hang up, which also wakes a thread that is receiving."""
        with suppress(OSError):
            self.socket.shutdown(how)

    def close(self) -> None:
        """Free the descriptor."""
        self._lines.close()
        self.socket.close()


def pack_error(error: Exception) -> JSON:
    """An exception as it travels."""
    if isinstance(error, TaskpError):
        return {"message": error.message, "code": int(error.code), "hint": error.hint}
    return {"message": f"{type(error).__name__}: {error}", "hint": "see `taskp daemon logs`."}
