"""Stopping everything that a process started: ask once, wait, then kill."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable

from taskp.process.group import ask_to_stop, descendant_groups, members, signal_group

GRACE_SECONDS = 5.0
KILL_SECONDS = 2.0


class Shutdown:
    """Follows a process group, and the groups that came from it, from the first signal on."""

    def __init__(self, group: int, number: int, clock: Callable[[], float]) -> None:
        self._group = group
        self._number = number
        self._clock = clock
        self._deadline = clock() + GRACE_SECONDS
        self._killed = False
        self._asked: set[int] = set()
        # Found now, because the trail ends when their parents do. One in a session of its own
        # is a daemon, or belongs to a parent that will pass the signal on.
        session = _session(group)
        self._groups = {group} | {
            each for each in descendant_groups({group}) if _session(each) == session
        }

    def extend(self) -> None:
        """Begin the grace period again."""
        if not self._killed:
            self._deadline = self._clock() + GRACE_SECONDS

    def enforce(self, *, now: bool) -> None:
        """Kill what is left if the grace period is over, or `now`."""
        if not self._killed and (now or self._clock() >= self._deadline):
            self._killed = True
            self._deadline = self._clock() + KILL_SECONDS
            self._groups |= descendant_groups(self._groups)
            for group in self._groups:
                signal_group(group, signal.SIGKILL)

    @property
    def kill_timed_out(self) -> bool:
        """Whether SIGKILL has had its time. Another user's process (sudo) is beyond it."""
        return self._killed and self._clock() >= self._deadline

    def sweep(self, spare: int | None) -> bool:
        """After the leader's end, ask those that its signal missed. Says whether all are gone."""
        left = [each for each in members(self._groups) if each.pid != spare]
        own = [each for each in left if each.group == self._group]
        if not own:
            # Not sooner, or the step of a nested taskp would be signalled twice.
            for group in {each.group for each in left} - self._asked:
                self._asked.add(group)
                ask_to_stop(group, signal.SIGTERM)
        elif (
            self._number == signal.SIGINT
            and self._group not in self._asked
            and all(each.ignores_interrupt for each in own)
        ):
            # A shell starts its background jobs with SIGINT ignored.
            self._asked.add(self._group)
            ask_to_stop(self._group, signal.SIGTERM)
        return not left


def _session(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None
