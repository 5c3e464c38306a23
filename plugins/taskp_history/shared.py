"""Data in the checkpoint that every run under one top-level run can read, in any attempt."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from taskp import JSON, Run, StateKey
from taskp.files import make_private_directory, write_atomically
from taskp_history import FAMILY, RECORDER
from taskp_history.store import checkpoints_folder

LASTING_SECRETS: StateKey[Collection[str]] = StateKey()
"""The secret variables that a resume must get again as they were; others count as renewed."""


def save_shared(run: Run, name: str, data: JSON) -> None:
    """Keep `data` under a name that suits a file, unless it contains one of the run's secrets."""
    if (path := _path(run, name)) and run.secrets.mask_json(data) == data:
        with suppress(OSError):
            make_private_directory(path.parent)
            write_atomically(path, json.dumps(data).encode(), private=True, durable=False)


def load_shared(run: Run, name: str) -> JSON:
    """What `save_shared` was given, or None."""
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes()) if (path := _path(run, name)) else None
    return None


def _path(run: Run, name: str) -> Path | None:
    if RECORDER not in run.state or run.lineage.by_model:
        return None
    return checkpoints_folder(run.workspace) / run.state[FAMILY].root / f"shared-{name}"
