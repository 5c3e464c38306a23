"""The one cache. When it is missing, corrupt or read-only, that costs time and nothing else."""

from __future__ import annotations

import json
from _blake2 import blake2b  # What hashlib hands out, without its loading of OpenSSL.
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from taskp.files import make_private_directory, write_atomically
from taskp.records import JSON


def digest(*pieces: bytes | str) -> str:
    """A short name for a content, which nobody can make another content share."""
    hasher = blake2b(digest_size=20)
    for piece in pieces:
        data = piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()


class Cache:
    """JSON values by name. Each name holds one value, for the last key that it was stored under."""

    def __init__(self, directory: Path | None, salt: str = "") -> None:
        self._directory = directory
        self._salt = salt

    def get(self, name: str, key: bytes | str, compute: Callable[[], JSON]) -> JSON:
        """The value stored for this key, else the computed one. Both come back as plain JSON."""
        if (value := self.read(name, key)) is not None:
            return value
        return json.loads(self.write(name, key, compute()))

    def read(self, name: str, key: bytes | str = "") -> JSON:
        """The value stored for this key, or None."""
        if self._directory:
            with suppress(OSError):
                with open(f"{self._directory}/{digest(name)}", "rb", buffering=0) as file:
                    seal, _, payload = file.readall().partition(b"\n")
                if seal == self._seal(key, payload):
                    return json.loads(payload)
        return None

    def write(self, name: str, key: bytes | str, value: JSON) -> bytes:
        """Store a value, and return its JSON."""
        payload = json.dumps(value, separators=(",", ":")).encode()
        if self._directory:
            with suppress(OSError):
                path = make_private_directory(self._directory) / digest(name)
                content = self._seal(key, payload) + b"\n" + payload
                write_atomically(path, content, private=True, durable=False)
        return payload

    def _seal(self, key: bytes | str, payload: bytes) -> bytes:
        return digest(self._salt, key, payload).encode()
