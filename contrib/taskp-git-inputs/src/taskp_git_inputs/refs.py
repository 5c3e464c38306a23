"""Asking git for names, in a repository that may be a stranger's."""

from __future__ import annotations

import os
import shutil
import subprocess
from fnmatch import fnmatchcase

from taskp import JSON, Input, Workspace

SECONDS = 10
# A clone can hold a bare repository among its files, config and all. And should git look for an
# object that is missing, it would fetch it with whatever command that config names.
_SAFE_OPTIONS = ("--no-pager", "-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false")
_SAFE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def choices(spec: Input, workspace: Workspace) -> list[str]:
    """The names to choose from. Where git fails there are none, and `parse` says why."""
    try:
        return _names(spec, workspace)
    except ValueError:
        return []


def parse(text: str, spec: Input, workspace: Workspace) -> str:
    """The name as it is. taskp compares it with the choices, unless the skill lists its own."""
    names = _names(spec, workspace)
    if text not in names and (spec.choices or not names):
        raise ValueError(f"is no {spec.type.removeprefix('git-')} that can be chosen here")
    return text


def _names(spec: Input, workspace: Workspace) -> list[str]:
    options: dict[str, JSON] = {}
    if spec.options:
        from taskp_git_inputs.options import read_options

        options, _ = read_options(spec)
    if spec.type == "git-tag":
        wanted = ["--sort=-version:refname", "refs/tags"]
    else:
        wanted = ["refs/heads", *(["refs/remotes"] if options.get("remote") else [])]
    listing = _git(workspace, "for-each-ref", "--format=%(HEAD):%(symref):%(refname)", *wanted)
    rows = [line.split(":") for line in listing.split("\n") if line]
    rows.sort(key=lambda row: row[0] != "*")
    names = dict.fromkeys(ref.split("/", 2)[2] for _, target, ref in rows if not target)
    return [
        name
        for name in names
        # A remote can name a ref `--upload-pack=...`, which a step's git would take for an option.
        if not name.startswith("-")
        and name.isprintable()
        and fnmatchcase(name, options.get("pattern", "*"))
    ]


def _git(workspace: Workspace, *words: str) -> str:
    # A relative entry of PATH would find a `git` among the repository's files.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(workspace.env)))
    if not (git := shutil.which("git", path=path)):
        raise ValueError("cannot be looked up: git is not installed")
    try:
        ended = subprocess.run(
            [git, *_SAFE_OPTIONS, *words],
            cwd=workspace.cwd,
            env={**workspace.env, **_SAFE_VARIABLES, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ValueError(f"cannot be looked up: {error}") from None
    if ended.returncode:
        reason = os.fsdecode(ended.stderr).partition("\n")[0].removeprefix("fatal: ")
        raise ValueError(f"cannot be looked up: {reason}")
    return os.fsdecode(ended.stdout)
