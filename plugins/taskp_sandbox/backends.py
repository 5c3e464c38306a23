"""Choosing a back end. One is used only after a probe has shown that it runs and blocks."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from taskp import ExitCode, Launch, TaskpError, Workspace
from taskp_sandbox.rules import Rules

VARIABLE = "TASKP_SANDBOX_BACKEND"
_passed: set[str] = set()


class Backend(NamedTuple):
    """A way to confine a process."""

    name: str
    """`bubblewrap`, `landlock`, `seatbelt` or `external`."""
    program: str = ""
    """The program that it starts, if any."""

    @property
    def has_guards(self) -> bool:
        """Whether it can hide or protect a part of a writable folder."""
        return self.name in ("bubblewrap", "seatbelt")

    @contextmanager
    def confining(self, launch: Launch, rules: Rules) -> Iterator[None]:
        """Change `launch` so that it obeys `rules`. Start it inside the `with` block."""
        with ExitStack() as stack:
            stack.callback(setattr, launch, "env", launch.env)
            try:
                module = import_module(f"taskp_sandbox.{self.name}")
                module.confine(launch, rules, self.program, stack)
            except OSError as error:
                raise TaskpError(f"cannot set up the {self.name} sandbox: {error}") from error
            yield


EXTERNAL = Backend("external")
"""The user says that the machine is itself a sandbox. Nothing is enforced, and nobody is asked."""


def find_backend(workspace: Workspace) -> Backend | None:
    """The best back end that works on this machine, or None. Never `EXTERNAL`."""
    wanted = _wanted(workspace)
    for backend in _candidates(workspace):
        if wanted in ("auto", "external", backend.name) and _works(workspace, backend):
            return backend
    return None


def chosen_backend(workspace: Workspace) -> Backend | None:
    """The back end for a run's commands."""
    return EXTERNAL if _wanted(workspace) == "external" else find_backend(workspace)


def trusted_program(workspace: Workspace, name: str) -> str | None:
    """A program on PATH that no model can have put there, since it is outside the project."""
    root, home = workspace.project_root, workspace.home
    for folder in filter(os.path.isabs, workspace.env.get("PATH", os.defpath).split(os.pathsep)):
        if os.access(path := f"{folder}/{name}", os.X_OK):
            is_inside = any(Path(p).is_relative_to(root) for p in (path, os.path.realpath(path)))
            if not is_inside or (home.is_relative_to(root) and not path.startswith(f"{home}/")):
                return path
    return None


def _wanted(workspace: Workspace) -> str:
    choices = ("auto", "bubblewrap", "landlock", "seatbelt", "external", "none")
    if (wanted := workspace.env.get(VARIABLE) or "auto") not in choices:
        raise TaskpError(f"{VARIABLE} must be one of: {', '.join(choices)}", code=ExitCode.CONFIG)
    return wanted


def _candidates(workspace: Workspace) -> Iterator[Backend]:
    system = os.uname().sysname
    if system == "Linux":
        if program := trusted_program(workspace, "bwrap"):
            yield Backend("bubblewrap", program)
        yield Backend("landlock")
    elif system == "Darwin":
        yield Backend("seatbelt", "/usr/bin/sandbox-exec")


def _works(workspace: Workspace, backend: Backend) -> bool:
    """A failure is not cached, so a machine that has been fixed is noticed at once."""
    facts = [*backend, *os.uname(), sys.executable, os.geteuid()]
    # A container may share its cache with the host, and allow less.
    for path in backend.program, "/proc/self/ns/mnt":
        with suppress(OSError):
            facts.append(os.readlink(path) if "/ns/" in path else os.stat(path).st_mtime_ns)
    name, key = f"sandbox probe {backend.name}", repr(facts)
    if key not in _passed and not workspace.cache.read(name, key):
        from taskp_sandbox.probe import probe

        if not probe(workspace, backend):
            return False
        workspace.cache.write(name, key, True)
    _passed.add(key)
    return True
