"""Starting the next step's bash while this step runs, which hides most of its start-up time."""

from __future__ import annotations

import os
import re
import signal
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING

from taskp.errors import TaskpError
from taskp.process.group import signal_group
from taskp.process.spawn import Child, spawn_piped
from taskp.process.threads import in_background
from taskp.shell.binding import PREFIX
from taskp.shell.parser.escapes import quote_ansi
from taskp.shell.pipes import Channel, send
from taskp.shell.program import command
from taskp.shell.runner import bash_argv

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.launch import Launch

_AHEAD = 2


class _Waiting:
    """A bash at its gate. Another thread starts it, since that blocks until the `exec`."""

    def __init__(self, launch: Launch, script_fds: Sequence[int]) -> None:
        self.env = launch.env
        self.channel = Channel()
        self._theirs, self.gate = os.pipe()
        self._fds = [*(fd for fd in launch.pass_fds if fd not in script_fds), *self.channel.fds]
        self._code = command(self.channel.inbound)
        self.setting = _setting(launch, bash_argv(self._code), self._fds)
        self._child: Child | None = None
        self._starting = Lock()
        self._starting.acquire()
        # A process inherits the signal mask of the thread that starts it.
        in_background(partial(self._start, launch, signal.pthread_sigmask(signal.SIG_BLOCK, ())))

    @property
    def child(self) -> Child | None:
        """The process, unless it could not start."""
        with self._starting:
            return self._child

    def end(self) -> None:
        """Kill it. The channel stays open."""
        if child := self.child:
            if child.process.poll() is None:
                signal_group(child.process.pid, signal.SIGKILL)
                child.process.wait()
            for fd in child.outputs:
                os.close(fd)
        os.close(self.gate)

    def _start(self, launch: Launch, mask: Iterable[int]) -> None:
        gate = self._theirs
        wait = f'eval "$(</dev/fd/{gate})"; exec {gate}<&-; [[ -n ${{{PREFIX}go-}} ]] || exit'
        own_mask = signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            with suppress(OSError, TaskpError):  # The step itself will say what is wrong.
                self._child = spawn_piped(
                    bash_argv(f"{{ {wait}; }} 2>/dev/null; {self._code}"),
                    cwd=str(launch.cwd),
                    env=launch.env,
                    streams=launch.streams,
                    pass_fds=[*self._fds, gate],
                )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, own_mask)
            os.close(gate)
            self._starting.release()


class Standby:
    """Bash processes that wait at a gate, and do nothing unless they are let through.

    One takes a step only if the step, after every `taskp_launch` hook, would have started just
    the same process. Only taskp's own variables may differ; they are passed at the gate.
    """

    def __init__(self, owner: Run) -> None:
        self._owner = owner
        self._waiting: deque[_Waiting] = deque()
        self._offered: _Waiting | None = None
        self._unhooked: tuple[Launch, list[str], list[int], Sequence[int]] | None = None
        self._last_env: Mapping[str, str] | None = None

    def offer(self) -> Channel | None:
        """The pipes of the next bash that waits, if any. The caller closes them."""
        self._offered = self._waiting.popleft() if self._waiting else None
        return self._offered.channel if self._offered else None

    def expect(self, launch: Launch, script_fds: Sequence[int]) -> None:
        """Note a script's launch as it is before the hooks see it."""
        self._unhooked = launch, list(launch.argv), list(launch.pass_fds), script_fds

    def claim(self, launch: Launch) -> Child | None:
        """The waiting bash, let through its gate, if it is the process that `launch` asks for."""
        waiting = self._offered
        if not (waiting and self._is_unhooked(launch)):
            return None
        changed = _changed(waiting.env, launch.env)
        fits = waiting.setting == _setting(launch, launch.argv, launch.pass_fds)
        child = waiting.child
        if changed is None or not (fits and child) or child.process.poll() is not None:
            self.withdraw()
            self.close()
            return None
        self._offered = None
        update = "".join(f"export {name}={quote_ansi(launch.env[name])}; " for name in changed)
        send(waiting.gate, f"{update}SECONDS=0 {PREFIX}go=1".encode())
        return child

    def start_next(self, run: Run, launch: Launch) -> None:
        """Guess that the next steps, of the owner or of its needs, start as `launch` did."""
        if not (self._unhooked and self._is_unhooked(launch)) or launch.step is None:
            return
        streams, last_env, self._last_env = launch.streams, self._last_env, launch.env
        has_terminal = streams.pty or streams.stderr_pty or streams.stderr is None
        if (
            has_terminal
            or (streams.terminal and streams.terminal.eager)
            or "BASH_ENV" in launch.env
        ):
            return
        if not self._waiting and last_env and _changed(last_env, launch.env) is None:
            return  # Steps that keep exporting would never take one.
        this, *following = run.steps[launch.step : launch.step + 1 + _AHEAD]
        wanted = sum(step.kind == this.kind and not step.lane for step in following)
        # Something follows every need. A bash that waits in the need's own directory would keep
        # that busy while the need cleans up.
        if run is not self._owner and launch.cwd == self._owner.origin.cwd:
            wanted = max(wanted, 1)
        with suppress(OSError):
            while len(self._waiting) < wanted:
                self._waiting.append(_Waiting(launch, self._unhooked[3]))

    def withdraw(self) -> None:
        """End a bash that was offered and not claimed."""
        offered, self._offered = self._offered, None
        if offered:
            offered.end()

    def close(self) -> None:
        """End those that wait."""
        while self._waiting:
            waiting = self._waiting.pop()
            waiting.end()
            waiting.channel.close()

    def _is_unhooked(self, launch: Launch) -> bool:
        if not self._unhooked or launch.preexec:
            return False
        return self._unhooked[:3] == (launch, launch.argv, launch.pass_fds)


def _setting(launch: Launch, argv: Sequence[str], fds: Sequence[int]) -> object:
    """All that a process gets at its start, but for its environment."""
    streams = launch.streams
    try:
        directory = os.stat(launch.cwd)[:3]  # A step may replace the directory with another.
    except OSError:
        return object()
    outputs = streams.stderr is None, streams.stderr == streams.stdout
    shape = streams.stdin, streams.terminal, streams.pty, streams.stderr_pty, outputs
    return list(argv), list(fds), launch.cwd, directory, shape


def _changed(old: Mapping[str, str], new: Mapping[str, str]) -> list[str] | None:
    """The variables to set to get the `new` environment. None unless they are all taskp's own."""
    changed = [name for name, text in new.items() if old.get(name) != text]
    is_own = all(re.fullmatch(r"TASKP_\w+", name, re.A) for name in changed)
    return changed if is_own and old.keys() <= new.keys() else None
