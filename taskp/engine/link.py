"""How a run and a `taskp` that one of its processes starts tell each other about secrets and stops.

Each direction is an append-only temporary file, which exists only once there is something to say.
Its lines are encrypted with a key that only the processes' environment has, so a file that
`kill -9` leaves behind reveals nothing.
"""

from __future__ import annotations

import json
import os
from _blake2 import blake2b
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from threading import RLock
from typing import TYPE_CHECKING

from taskp.frontend import RefusedError
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.engine.lineage import Lineage
    from taskp.engine.masking import Secrets
    from taskp.errors import TaskpError

_NONCE = 16
_BLOCK = 64


class Link:
    """A run's end of its connections to the process above it and to those below it."""

    def __init__(self, env: Mapping[str, str], secrets: Secrets) -> None:
        self._secrets = secrets
        self._from_children, self._to_children = (Mailbox(*new_address(env)) for _ in range(2))
        self._to_parent: Mailbox | None = None
        self.above: Sequence[str] = ()
        """The address of the process above."""
        self._sent_up = self._sent_down = 0
        self._stops: dict[tuple[str, int | None], RefusedError] = {}
        self.values: list[JSON] = []
        """What the process above has told of values in variables and files; see `tell_children`."""
        self._lock = RLock()
        secrets.sync = self.sync

    @property
    def address(self) -> Sequence[str]:
        """For `Lineage.link`. The first two items let a child write, and the rest let it read."""
        return [*self._from_children.address, *self._to_children.address]

    def connect(self, above: Sequence[str]) -> None:
        """Learn the secrets of the parent process, and report ours to it from now on."""
        self.above = above
        if above[2:]:
            for message in Mailbox(*above[2:]).read():
                self._learn(message)
        if above:
            self._to_parent = Mailbox(*above[:2])
        self._sent_up = len(self._secrets.known)

    def sync(self) -> None:
        """Take what children have said, and tell the parent new secrets. Call before any output."""
        with self._lock:
            for message in self._from_children.read():
                self._learn(message)
            if self._to_parent and (new := self._secrets.known[self._sent_up :]):
                self._sent_up += len(new)
                self._to_parent.write({"secrets": new})

    def share(self) -> None:
        """Make every secret known to the processes that start from now on."""
        with self._lock:
            self.sync()
            if new := self._secrets.known[self._sent_down :]:
                self._sent_down += len(new)
                self._to_children.write({"secrets": new})

    def tell_children(self, values: JSON) -> None:
        """Add to the `values` of the processes that start from now on."""
        with self._lock:
            self._to_children.write({"values": values})

    def stopped(self, run_id: str, step: int | None) -> RefusedError | None:
        """Why a `taskp` that this step or hook started is waiting for a person, if one is."""
        with self._lock:
            self.sync()
            return self._stops.pop((run_id, step), None)

    def close(self) -> None:
        """Send the last secrets, and delete the files."""
        with self._lock:
            self.sync()
            self._from_children.delete()
            self._to_children.delete()
            self._sent_down = 0

    def _learn(self, message: JSON) -> None:
        for secret in message.get("secrets", ()):
            self._secrets.add(secret)
        if "values" in message:
            self.values.append(message["values"])
        if stop := message.get("stopped"):
            self._stops[message["parent"], message["step"]] = RefusedError(stop)


def report_stop(lineage: Lineage, ref: str, error: TaskpError) -> None:
    """If `error` means that a nested run waits for a person, tell the process above."""
    if lineage.link and error.status == "stopped" and not lineage.by_model:
        where = {"parent": lineage.parent_id, "step": lineage.step}
        Mailbox(*lineage.link[:2]).write({"stopped": f"{ref} stopped: {error.message}"} | where)


def new_address(env: Mapping[str, str]) -> tuple[str, str]:
    """The path and the key of a new Mailbox."""
    base = os.path.join(os.path.abspath(env.get("TMPDIR") or "/tmp"), "taskp-")
    return base + os.urandom(12).hex(), os.urandom(32).hex()


class Mailbox:
    """One direction. A process that cannot reach the file, as in a container, runs on its own."""

    def __init__(self, path: str, key: str) -> None:
        self.address = path, key
        self._path, self._key = path, bytes.fromhex(key)
        self._offset = 0

    def write(self, message: JSON) -> None:
        nonce = os.urandom(_NONCE)
        line = (nonce + self._xor(nonce, json.dumps(message).encode())).hex().encode() + b"\n"
        with suppress(OSError), open(self._path, "ab", buffering=0, opener=_private) as file:
            file.write(line)

    def read(self) -> Iterator[JSON]:
        """The messages that have arrived since the last call."""
        try:
            if os.stat(self._path).st_size <= self._offset:
                return
            with open(self._path, "rb") as file:
                file.seek(self._offset)
                *lines, _ = file.read().split(b"\n")
        except OSError:
            return
        for line in lines:
            self._offset += len(line) + 1
            with suppress(ValueError):
                data = bytes.fromhex(line.decode())
                yield json.loads(self._xor(data[:_NONCE], data[_NONCE:]))

    def delete(self) -> None:
        self._offset = 0
        with suppress(OSError):
            os.unlink(self._path)

    def _xor(self, nonce: bytes, data: bytes) -> bytes:
        """Keyed BLAKE2 in counter mode, since the standard library has no cipher."""
        stream = b"".join(
            blake2b(b"%d" % at, key=self._key, salt=nonce).digest()
            for at in range(0, len(data), _BLOCK)
        )
        return (int.from_bytes(data) ^ int.from_bytes(stream[: len(data)])).to_bytes(len(data))


def _private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
