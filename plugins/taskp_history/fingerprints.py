"""Fingerprints that show that a secret has changed, without identifying it.

A fingerprint is 16 bits of a hash, keyed with a random key that is stored apart from it. Without
the key it says nothing. With the key, one guess in 65,536 matches, so it cannot confirm a guess
the way a password hash can. One key serves all runs, so more runs reveal no more bits.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from taskp import JSON, Workspace, digest
from taskp.files import make_private_directory, write_atomically
from taskp.shell import Variable

_DIGITS = 4


def text_fingerprint(workspace: Workspace, text: str) -> str:
    """The fingerprint of a value."""
    return digest(_key(workspace.state_directory), text)[:_DIGITS]


def variable_fingerprint(workspace: Workspace, variable: Variable) -> str:
    """The fingerprint of a variable; for a plain one, that of its text."""
    items = json.dumps(variable.items) if variable.items else ""
    return text_fingerprint(workspace, variable.value + items)


def entry_fingerprint(workspace: Workspace, entry: JSON) -> str | None:
    """The fingerprint of a variable in a checkpoint. None if neither it nor its value was saved."""
    if "withheld" in entry:
        fingerprint: str | None = entry["withheld"]
        return fingerprint
    return variable_fingerprint(workspace, Variable.from_json(entry))


@lru_cache(maxsize=8)
def _key(folder: Path) -> bytes:
    path = folder / "fingerprint.key"
    with suppress(OSError):
        return path.read_bytes()
    key, draft = os.urandom(32), folder / f".{os.urandom(6).hex()}.key"
    with suppress(OSError):  # Where nothing can be stored, no fingerprint is either.
        make_private_directory(folder)
        write_atomically(draft, key, private=True)
        with suppress(FileExistsError):  # Of several first runs, one wins.
            os.link(draft, path)
        draft.unlink()
        return path.read_bytes()
    return key
