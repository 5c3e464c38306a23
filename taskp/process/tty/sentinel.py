"""Noticing a Ctrl-C that went to another process group."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

_ALL_BUT_INTERRUPT = signal.valid_signals() - {signal.SIGINT}


class Sentinel:
    """An idle member of a process group, which dies of SIGINT and is deaf to other signals.

    The group's other members may trap Ctrl-C and end with status 0. It reads a pipe of ours, so
    it cannot outlive us.
    """

    def __init__(self) -> None:
        self.pid: int | None = None
        self._lifeline = -1

    def start(self, group: int) -> None:
        """Join `group`, unless already there. The group may have ended, which is no error."""
        if self.pid is not None:
            return
        reader, self._lifeline = os.pipe()
        try:
            self.pid = os.posix_spawnp(
                "/bin/cat" if os.path.exists("/bin/cat") else "cat",
                ["cat"],
                {},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, reader, 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                ],
                setpgroup=group,
                setsigmask=_ALL_BUT_INTERRUPT,
            )
        except OSError:
            os.close(self._lifeline)
        finally:
            os.close(reader)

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
