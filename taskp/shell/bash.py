"""Which bash runs scripts."""

from __future__ import annotations

import os
import subprocess
from functools import cache

from taskp.errors import TaskpError


@cache
def bash() -> str:
    """The bash on taskp's own PATH, which a step that exports another PATH does not change."""
    paths = (os.path.join(folder, "bash") for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((p for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), "/bin/bash")


@cache
def bash_version() -> tuple[int, int]:
    """Its major and minor version. Asking starts a process, so ask only when it matters."""
    argv = [bash(), "--norc", "-c", "echo ${BASH_VERSINFO[0]} ${BASH_VERSINFO[1]}"]
    try:
        major, minor = subprocess.check_output(argv, env={}, stdin=subprocess.DEVNULL).split()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise TaskpError(f"cannot run {bash()}: {error}", hint="install bash.") from error
    return int(major), int(minor)
