"""What all the runs under one top-level run share, in whichever process they are."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Lock

from taskp.engine.link import Mailbox
from taskp.errors import TaskpError
from taskp.files import lock
from taskp.process import Cancel
from taskp.records import JSON

POLL_SECONDS = 0.01


class SessionStore:
    """Values by name, kept encrypted until the top-level run ends.

    A run that a model started, or that cannot reach the file, has a store of its own.
    """

    def __init__(self, address: Sequence[str]) -> None:
        self._path = address[0]
        self._mailbox = Mailbox(*address[:2])
        self._values: dict[str, JSON] = {}
        self._lock = Lock()

    def get(self, name: str) -> JSON:
        """The value that a run has stored under this name, or None."""
        with self._lock:
            for message in self._mailbox.read():
                self._values |= message
            return self._values.get(name)

    def set(self, name: str, value: JSON) -> None:
        """Store a value."""
        self._values[name] = value
        self._mailbox.write({name: value})

    @contextmanager
    def exclusive(self, name: str, cancel: Cancel) -> Iterator[None]:
        """Wait until no other run is in a block of this name, which must suit a file."""
        path = f"{self._path}-{name}"
        while True:
            try:
                file = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            except OSError:
                yield
                return
            try:
                while not lock(file):
                    if cancel.wait(POLL_SECONDS):
                        raise TaskpError("interrupted")
                if os.fstat(file).st_nlink:  # Else its last holder has removed it.
                    try:
                        yield
                    finally:
                        with suppress(OSError):
                            os.unlink(path)
                    return
            finally:
                os.close(file)
