"""Noticing a Ctrl-C that went to another process group."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterable
from contextlib import suppress

_ALL_BUT_INTERRUPT = signal.valid_signals() - {signal.SIGINT}


def start_cat(group: int, source: int, target: int, deaf_to: Iterable[int]) -> int | None:
    """Start a `cat` in a process group. None if the group has ended."""
    try:
        return os.posix_spawnp(
            "/bin/cat" if os.path.exists("/bin/cat") else "cat",
            ["cat"],
            {},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, source, 0),
                (os.POSIX_SPAWN_DUP2, target, 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ],
            setpgroup=group,
            setsigmask=deaf_to,
        )
    except OSError:
        return None


class Sentinel:
    """An idle member of a process group, which dies of SIGINT and is deaf to other signals.

    The group's other members may trap Ctrl-C and end with status 0. It reads a pipe of ours, so
    it cannot outlive us.
    """

    def __init__(self) -> None:
        self.pid: int | None = None
        self._lifeline = -1

    def start(self, group: int) -> None:
        """Join `group`, unless already there. The group may have ended, which is not an error."""
        if self.pid is not None:
            return
        reader, self._lifeline = os.pipe()
        with open(os.devnull, "wb") as nowhere:
            self.pid = start_cat(group, reader, nowhere.fileno(), _ALL_BUT_INTERRUPT)
        os.close(reader)
        if self.pid is None:
            os.close(self._lifeline)

    def was_interrupted(self) -> bool:
        """Whether it has died of SIGINT. It must then be started again."""
        if self.pid is None:
            return False
        pid, status = self._wait(self.pid, os.WNOHANG)
        if pid:
            self.pid = None
            os.close(self._lifeline)
        return os.waitstatus_to_exitcode(status) == -signal.SIGINT

    def stop(self) -> bool:
        """End it. Says whether SIGINT reached it first."""
        pid, self.pid = self.pid, None
        if pid is None:
            return False
        os.close(self._lifeline)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
        return os.waitstatus_to_exitcode(self._wait(pid, 0)[1]) == -signal.SIGINT

    @staticmethod
    def _wait(pid: int, options: int) -> tuple[int, int]:
        try:
            return os.waitpid(pid, options)
        except ChildProcessError:
            return pid, 0
