"""What is remembered of a skill's last complete success."""

from __future__ import annotations

import marshal
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskp.files import make_private_directory, write_atomically
from taskp_incremental.snapshots import EMPTY, Snapshot


class Stamp(NamedTuple):
    """A success, or a run that has begun and so may have changed anything."""

    run_id: str = ""
    context: dict[str, str] | None = None
    """A digest of each thing that the run depended on besides files. None: it did not succeed."""
    exported: bool = False
    sources: Snapshot = EMPTY
    outputs: Snapshot = EMPTY
    printed: bool = False
    """Its steps wrote to stdout."""


def read_stamp(path: Path) -> Stamp:
    """The stamp in a file, or an empty one."""
    with suppress(OSError, ValueError, EOFError, TypeError):
        run_id, context, exported, sources, outputs, printed = marshal.loads(path.read_bytes())
        return Stamp(run_id, context, exported, Snapshot(*sources), Snapshot(*outputs), printed)
    return Stamp()


def write_stamp(path: Path, stamp: Stamp) -> None:
    """Replace the stamp. Raises OSError, after removing the old one if that is possible."""
    content = marshal.dumps((*stamp[:3], tuple(stamp.sources), tuple(stamp.outputs), stamp.printed))
    try:
        make_private_directory(path.parent)
        write_atomically(path, content, private=True, durable=False)
    except OSError:
        path.unlink(missing_ok=True)
        raise
