"""Who runs, on which machine, and at which git commit."""

from __future__ import annotations

import os
import pwd
from contextlib import suppress
from pathlib import Path

from taskp import JSON, Workspace


def provenance(workspace: Workspace) -> dict[str, JSON]:
    """The `user`, `host` and `commit` of an attempt or an approval."""
    user = str(os.getuid())
    with suppress(KeyError):  # A container may run under an ID that has no name.
        user = pwd.getpwuid(os.getuid()).pw_name
    if (caller := workspace.env.get("SUDO_USER", user)) != user:
        user = f"{caller} (as {user})"
    return {"user": user, "host": os.uname().nodename, "commit": head_commit(workspace)}


def head_commit(workspace: Workspace) -> str | None:
    """The commit that is checked out, if any. Read from git's files, since starting git is slow."""
    if (root := workspace.repository_of(workspace.cwd)) is None:
        return None
    with suppress(OSError, ValueError):
        own = root / ".git"
        if own.is_file():  # A linked work tree or a submodule.
            own = root / _read(own).removeprefix("gitdir: ")
        head = _read(own / "HEAD")
        if not head.startswith("ref: "):
            return head
        ref = head.removeprefix("ref: ")
        if ref == "refs/heads/.invalid":
            return _ask_git(workspace)
        common = own / _read(own / "commondir") if (own / "commondir").exists() else own
        if (common / ref).exists():
            return _read(common / ref)
        packed = _read(common / "packed-refs") + "\n"
        return packed[: packed.index(f" {ref}\n")].rpartition("\n")[2]
    return None


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).strip()


def _ask_git(workspace: Workspace) -> str | None:
    """For a repository that stores its references in the binary reftable format."""
    import subprocess

    command = ["git", "rev-parse", "--quiet", "--verify", "HEAD"]
    done = subprocess.run(command, cwd=workspace.cwd, env=workspace.env, capture_output=True)
    return done.stdout.decode().strip() or None
