"""What the daemon and its clients say to each other: one JSON object on each line.

A client opens with `{"op": ...}`. After `borrow` it sends `{"request": ...}` as often as it likes,
and each is answered by any number of `{"reply": ...}` and then one `{"end": error or null}`.
"""

from __future__ import annotations

import json
import socket
from contextlib import suppress

from taskp import JSON, TaskpError

VERSION = 1
PATIENCE_SECONDS = 15
"""How long a client waits for what the daemon does at once."""


class Channel:
    """One end of a connection."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._lines = connection.makefile("rb")

    def send(self, **message: JSON) -> None:
        """Send a message. After an OSError the other end has not got it."""
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> JSON:
        """The next whole message, or None when the other end has gone. May raise TimeoutError."""
        with suppress(ConnectionError):
            if (line := self._lines.readline()).endswith(b"\n"):
                return json.loads(line)
        return None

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
