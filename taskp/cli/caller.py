"""What taskp's caller gave it, which steps get as they would from a shell."""

from __future__ import annotations

import os
from contextlib import suppress


def restore_environment() -> None:
    """Take back the `LC_CTYPE` that Python sets for itself when it starts in the C locale."""
    if os.environ.get("LC_CTYPE") not in ("C.UTF-8", "C.utf8", "UTF-8"):
        return
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        given = [entry for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        del os.environ["LC_CTYPE"]
        if given:
            os.environb[b"LC_CTYPE"] = given[0].partition(b"=")[2]


def inherited_descriptors() -> list[int]:
    """The open descriptors above stderr that taskp was started with, as for `<(...)` or make."""
    inherited = []
    with suppress(OSError):
        for fd in map(int, os.listdir("/dev/fd")):
            # Those that Python opens are never inheritable, and the listing's own is gone.
            with suppress(OSError):
                inherited += [fd] if fd > 2 and os.get_inheritable(fd) else []
    return inherited


def outputs_are_one() -> bool:
    """Whether stdout and stderr lead to the same terminal, file or pipe."""
    with suppress(OSError):
        return os.path.sameopenfile(1, 2)
    return False
