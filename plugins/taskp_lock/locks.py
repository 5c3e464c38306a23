"""A lock is two files with the kernel's locks on them, so it never goes stale.

The holder locks the first, and writes its name in it. Each process that it starts locks the second
for as long as its step lasts, which is what keeps others out after the holder has been killed.
A child of the holder takes the same lock one level down: it gets in, and its siblings take turns.
"""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

from taskp import Launch, Run, StateKey, TaskpError, digest, setting_text
from taskp.files import lock
from taskp_lock import NAME

STAGE = 10
POLL_SECONDS = 0.05
FIRST_DESCRIPTOR = 100
"""Above those that scripts redirect."""

_PROCESS_FILE: StateKey[str] = StateKey()


def prepare_lock(run: Run) -> Iterator[tuple[str, str]]:
    """Have the run take its lock when it starts, and describe that for the plan."""
    setting = run.skill.settings[NAME]
    name = run.skill.name if setting is True else setting_text(run, NAME, setting).strip()
    if not name:
        raise TaskpError("the lock's name is empty", place=run.skill.place(NAME))
    identity = digest(os.path.realpath(run.skill.path) if setting is True else "", name)
    base = os.path.join(run.workspace.config["lock.directory"], f"taskp-lock-{identity}")
    holders = [*run.lineage.data.get(NAME, ()), run.id]
    run.for_children[NAME] = lambda step: holders
    run.add_stage(STAGE, _held(run, name, os.path.expanduser(base)))
    yield NAME, name


@contextmanager
def lent_to(run: Run, launch: Launch) -> Iterator[None]:
    """Let a process keep the locks of this run, and of those above it, until its step ends."""
    with ExitStack() as stack:
        holder: Run | None = run
        while holder:
            if path := holder.state.get(_PROCESS_FILE):
                with _opened(path, os.O_RDONLY) as low:
                    descriptor = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                # Closing is not enough: a server that the step leaves running has a copy.
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                launch.pass_fds.append(descriptor)
            holder = holder.parent
        yield


@contextmanager
def _held(run: Run, name: str, base: str) -> Iterator[None]:
    above = run.lineage.data.get(NAME, ())
    for level in count():
        path = f"{base}.{level}"
        with _opened(path, os.O_RDWR) as file:
            if _holder(file)[0] in above:
                continue
            _wait(run, file, f'the lock "{name}", held by', file)
            with _opened(f"{path}.steps", os.O_RDONLY) as steps:
                _wait(run, steps, f'the lock "{name}", held by what is left of', file)
                fcntl.flock(steps, fcntl.LOCK_UN)
            os.ftruncate(file, 0)
            os.pwrite(file, json.dumps([run.id, _describe(run)]).encode(), 0)
            run.state[_PROCESS_FILE] = f"{path}.steps"
            try:
                yield
            finally:
                run.state.pop(_PROCESS_FILE)
                os.ftruncate(file, 0)
                fcntl.flock(file, fcntl.LOCK_UN)
            return


def _wait(run: Run, file: int, what: str, named_in: int) -> None:
    told = None
    while not lock(file):
        if run.cancel.wait(POLL_SECONDS):
            raise TaskpError("interrupted")
        if (holder := _holder(named_in)[1]) and holder != told:
            told = holder
            run.notify(f"waiting for {what} {holder}", "warning")


def _describe(run: Run) -> str:
    user = run.workspace.env.get("USER") or f"user {os.getuid()}"
    since = time.strftime("%Y-%m-%d %H:%M:%S")
    return f"{run.skill.ref} ({run.id}, {user}, process {os.getpid()}, since {since})"


def _holder(file: int) -> tuple[str, str]:
    """The ID and description of the run that has the lock, or was killed while it had it."""
    with suppress(ValueError, TypeError):
        run_id, description = json.loads(os.pread(file, 4096, 0))
        return str(run_id), str(description)
    return "", ""


@contextmanager
def _opened(path: str, flags: int) -> Iterator[int]:
    """A file that every user of the machine can lock, created if need be."""
    flags |= os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        try:
            file = os.open(path, flags | os.O_CREAT | os.O_EXCL)
            os.fchmod(file, 0o666)
        except FileExistsError:
            file = os.open(path, flags)  # Linux refuses O_CREAT on another user's file in /tmp.
    except OSError as error:
        hint = "lock.directory in ~/.taskp/config.toml says where locks are kept."
        raise TaskpError(f"cannot open the lock {path}: {error.strerror}", hint=hint) from None
    try:
        if os.fstat(file).st_nlink != 1:
            raise TaskpError(f"the lock {path} is a link to another file", hint="remove it.")
        yield file
    finally:
        os.close(file)
