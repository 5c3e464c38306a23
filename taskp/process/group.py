"""Signalling a process group, and finding out what is left of it."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple


class Process(NamedTuple):
    """A row of the system's process table."""

    pid: int
    parent: int
    group: int
    ignores_interrupt: bool
    handles_terminal_stop: bool = False
    """It catches SIGTTOU. Only /proc tells."""
    is_background: bool = False
    """It ignores SIGINT and SIGQUIT, as a shell's `&` jobs do. Only /proc tells."""


def signal_group(group: int, number: int) -> bool:
    """Signal a process group. Says whether it has a member that we may signal."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def ask_to_stop(group: int, number: int) -> None:
    """Signal a group, and wake it: a stopped process acts on nothing but SIGKILL."""
    signal_group(group, number)
    signal_group(group, signal.SIGCONT)


def members(groups: set[int]) -> list[Process]:
    """The live processes of `groups`.

    Signal 0 alone would count zombies, which stay for ever in a container with no init.
    """
    present = {group for group in groups if signal_group(group, 0)}
    return [each for each in _live_processes() if each.group in present] if present else []


def finishes_input(process: Process) -> bool:
    """Whether a process is working through a pipe that nobody writes to any more, as `>(...)` is.

    One that a background job still feeds would never end. Without /proc, every process counts.
    """
    if sys.platform != "linux":
        return True
    if process.is_background and signal.getsignal(signal.SIGQUIT) != signal.SIG_IGN:
        return False
    path = f"/proc/{process.pid}/fd/0"
    with suppress(OSError):
        if os.readlink(path).startswith("pipe:") and not os.path.samefile(path, "/dev/stdin"):
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            poll = select.poll()
            poll.register(fd, select.POLLHUP)
            has_no_writer = bool(poll.poll(0))
            os.close(fd)
            return has_no_writer
    return False


def is_orphaned(group: int) -> bool:
    """Whether no shell controls `group`: no member has a parent in another group of our session."""
    session = os.getsid(0)
    for each in members({group}):
        with suppress(OSError):
            if os.getsid(each.parent) == session and os.getpgid(each.parent) != group:
                return False
    return group != session


def descendant_groups(groups: set[int]) -> set[int]:
    """The other groups that descendants of `groups` have made, as `timeout` and taskp do."""
    children: dict[int, list[Process]] = {}
    family = []
    for each in _live_processes():
        if each.group in groups:
            family.append(each)
        else:
            children.setdefault(each.parent, []).append(each)
    for each in family:
        family.extend(children.pop(each.pid, ()))
    return {each.group for each in family} - groups - {os.getpgrp()}


def _live_processes() -> Iterator[Process]:
    return _from_proc() if sys.platform == "linux" else list_with_ps()


def _from_proc() -> Iterator[Process]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                fields = file.read().rpartition(b")")[2].split()
        except OSError:
            continue
        # See proc_pid_stat(5): these are its fields from the third on. A process whose first
        # thread has ended shows as a zombie while the others work.
        if fields and (fields[0] not in b"ZX" or int(fields[17]) > 1):
            ignored, caught = int(fields[30]) << 1, int(fields[31]) << 1
            yield Process(
                int(name),
                int(fields[1]),
                int(fields[2]),
                ignores_interrupt=bool(ignored >> signal.SIGINT & 1),
                handles_terminal_stop=bool(caught >> signal.SIGTTOU & 1),
                is_background=bool(ignored >> signal.SIGINT & ignored >> signal.SIGQUIT & 1),
            )


def list_with_ps() -> Iterator[Process]:
    """The live processes, on a system without /proc."""
    table = subprocess.run(
        ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=True,
    )
    for pid, parent, group, state in map(bytes.split, table.stdout.splitlines()):
        if not state.startswith(b"Z"):
            # This ps cannot show ignored signals, and a shell's background jobs ignore SIGINT.
            yield Process(int(pid), int(parent), int(group), ignores_interrupt=True)
