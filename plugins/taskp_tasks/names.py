"""The names of tasks, each of which is also the name of a file."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import count

from taskp import TaskpError
from taskp_tasks.language import Words

NAME_BYTES = 240
_FORBIDDEN = r"[/\\\x00-\x1f\x7f\ud800-\udfff]"


def is_valid(name: str) -> bool:
    """Whether a name is one plain file name."""
    plain = bool(name.strip(".")) and not re.search(_FORBIDDEN, name)
    return plain and len(name.encode()) <= NAME_BYTES


def clean(typed: str, _: Words) -> str:
    """A name as claude-task spells it: without `.md`, and with hyphens for spaces."""
    if not is_valid(name := "-".join(typed.strip().removesuffix(".md").split())):
        raise TaskpError(
            _('"{name}" cannot be the name of a task', name=typed),
            hint=_("use a short word without slashes, such as api-rework."),
        )
    return name


def matching(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that `name` means. Case does not count, as on a Mac's disk."""
    if name in names:
        return name
    return next((other for other in names if _folded(other) == _folded(name)), None)


def after_title(title: str, taken: Collection[str]) -> str:
    """A free name for a task that had none."""
    words = re.sub(_FORBIDDEN, "-", "-".join(title.split())).lstrip(".-")
    stem = words[:60].encode()[: NAME_BYTES - 10].decode(errors="ignore")
    stem = re.sub(r"(\.md)+\Z", "", stem) or "task"
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in candidates if not matching(name, taken))


def _folded(name: str) -> str:
    from unicodedata import normalize

    return normalize("NFC", name).casefold()
