"""The contents of a set of files, found without reading those that cannot have changed."""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from stat import S_IFMT, S_ISREG, S_IXUSR
from typing import NamedTuple

from taskp import Secrets
from taskp.process import Cancel
from taskp_incremental.patterns import Pattern, Signature, find_files

SETTLED_NS = 2_100_000_000
"""A file that changed more recently may change again without a trace in its times, which some
file systems keep to two seconds. It is read again each time until it is this old."""
_CHUNK = 1 << 18
_FORMAT = 2  # The last version of marshal that always writes equal data as equal bytes.


class Snapshot(NamedTuple):
    """Two tables by path, each kept as bytes, so that an unchanged tree is one comparison."""

    signatures: bytes
    """None for a file that had not settled."""
    contents: bytes

    def table(self) -> dict[str, bytes]:
        """A digest of each file."""
        table: dict[str, bytes] = marshal.loads(self.contents)
        return table


EMPTY = Snapshot(marshal.dumps({}), marshal.dumps({}))


def take_snapshot(
    root: Path, patterns: Sequence[Pattern], earlier: Snapshot, cancel: Cancel, secrets: Secrets
) -> tuple[Snapshot, list[str]]:
    """The files now, and the patterns that match nothing. Raises OSError."""
    settled_before = time.time_ns() - SETTLED_NS
    files, unmatched = find_files(root, patterns)
    real = _masked_paths(files, secrets) if secrets else {}
    files = {masked: files[path] for masked, path in real.items()} or files
    if marshal.dumps(files, _FORMAT) == earlier.signatures:
        return earlier, unmatched
    known, table = marshal.loads(earlier.signatures), earlier.table()
    contents = {
        path: table[path]
        if known.get(path) == each
        else _digest(root, real.get(path, path), each, cancel)
        for path, each in files.items()
    }
    settled = {path: each if each[1] < settled_before else None for path, each in files.items()}
    return Snapshot(marshal.dumps(settled, _FORMAT), marshal.dumps(contents, _FORMAT)), unmatched


def differences(earlier: Snapshot, now: Snapshot) -> dict[str, str]:
    """What happened to each file that differs."""
    if earlier.contents == now.contents:
        return {}
    old, new = earlier.table(), now.table()
    return {
        path: "is new" if path not in old else "has changed" if path in new else "is missing"
        for path in old | new
        if old.get(path) != new.get(path)
    }


def _masked_paths(paths: Iterable[str], secrets: Secrets) -> dict[str, str]:
    """Each path, under a name that may be stored and that no other one has."""
    real: dict[str, str] = {}
    for path in sorted(paths):
        masked = secrets.mask(path)
        real[f"{masked}/{len(real)}" if masked in real else masked] = path
    return real


def _digest(root: Path, path: str, signature: Signature, cancel: Cancel) -> bytes:
    from hashlib import sha256

    mode = signature[0]
    hasher = sha256(b"%o:" % (S_IFMT(mode) | mode & S_IXUSR))
    if S_ISREG(mode):
        file = os.open(os.path.join(root, path), os.O_RDONLY)
        try:
            while chunk := os.read(file, _CHUNK):
                if cancel.is_set:
                    raise InterruptedError(0, "interrupted", path)
                hasher.update(chunk)
        finally:
            os.close(file)
    return hasher.digest()
