"""Naming the file that was probably meant, when a path does not exist."""

from __future__ import annotations

import json
import os
import unicodedata
from contextlib import suppress
from pathlib import Path

from taskp import TaskpError

_PUNCTUATION = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", "\u200b"
)
"""Typographic quotes and dashes, and the zero-width space, which NFKC leaves as they are."""


def require_existing(real: Path, failure: str) -> None:
    """Raise TaskpError if there is no such path. `failure` starts the message."""
    if os.path.exists(real) or not os.access(next(filter(os.path.exists, real.parents)), os.X_OK):
        return
    from difflib import get_close_matches

    near = Path(real.anchor)
    with suppress(OSError, IndexError):
        for part in real.parts[1:]:
            if not os.path.exists(near / part):
                names = {_fold(name): name for name in os.listdir(near)}
                part = names[get_close_matches(_fold(part), names, n=1, cutoff=0.75)[0]]
            near /= part
        # As JSON, so that a character which looks like another shows as its escape.
        hint = f"did you mean {json.dumps(str(near))}?"
        raise TaskpError(f"{failure}: no such file or directory", hint=hint)
    raise TaskpError(f"{failure}: no such file or directory")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().translate(_PUNCTUATION)
