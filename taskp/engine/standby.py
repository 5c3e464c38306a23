"""Starting the next step's bash while this step runs, which hides most of its start-up time."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from taskp.errors import TaskpError
from taskp.process.group import signal_group
from taskp.process.spawn import Child, spawn_piped
from taskp.shell.binding import PREFIX
from taskp.shell.parser.escapes import quote_ansi
from taskp.shell.pipes import Channel, send
from taskp.shell.program import command
from taskp.shell.runner import bash_argv

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.launch import Launch


class _Waiting(NamedTuple):
    step: int
    child: Child
    channel: Channel
    gate: int
    env: Mapping[str, str]
    setting: object


class Standby:
    """At most one bash that waits at a gate, and does nothing unless it is let through.

    It takes a step only if the step, after every `taskp_launch` hook, would have started just
    the same process. Only taskp's own variables may differ; they are passed at the gate.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._waiting: _Waiting | None = None
        self._offered: _Waiting | None = None
        self._unhooked: tuple[Launch, list[str], list[int], Sequence[int]] | None = None
        self._last_env: Mapping[str, str] | None = None

    def offer(self, launch: Launch) -> Channel | None:
        """The pipes of the bash that waits for this step. The caller closes them."""
        if self._waiting and self._waiting.step == launch.step:
            self._offered, self._waiting = self._waiting, None
            return self._offered.channel
        self.close()
        return None

    def expect(self, launch: Launch, script_fds: Sequence[int]) -> None:
        """Note a script's launch as it is before the hooks see it."""
        self._unhooked = launch, list(launch.argv), list(launch.pass_fds), script_fds

    def claim(self, launch: Launch) -> Child | None:
        """The waiting bash, let through its gate, if it is the process that `launch` asks for."""
        waiting = self._offered
        if not (waiting and self._is_unhooked(launch)):
            return None
        update = _update(waiting.env, launch.env)
        fits = waiting.setting == _setting(launch, launch.argv, launch.pass_fds)
        if update is None or not fits or waiting.child.process.poll() is not None:
            self.withdraw()
            return None
        self._offered = None
        send(waiting.gate, f"{update}SECONDS=0 {PREFIX}go=1".encode())
        return waiting.child

    def start_next(self, launch: Launch) -> None:
        """Guess that the next step starts as `launch` did."""
        if not (self._unhooked and self._is_unhooked(launch)) or launch.step is None:
            return
        steps, streams, index = self._run.steps, launch.streams, launch.step
        last_env, self._last_env = self._last_env, launch.env
        if index + 1 == len(steps) or "BASH_ENV" in launch.env:
            return
        this, following = steps[index], steps[index + 1]
        if following.kind != this.kind or following.lane or following.confirm or following.manual:
            return
        if streams.pty or streams.stderr_pty or streams.stderr is None:
            return
        is_settled = last_env is None or _update(last_env, launch.env) is not None
        if is_settled and not (streams.terminal and streams.terminal.eager):
            with suppress(OSError, TaskpError):  # The step itself will say what is wrong.
                self._start(launch, index + 1, self._unhooked[3])

    def withdraw(self) -> None:
        """End a bash that was offered and not claimed."""
        offered, self._offered = self._offered, None
        if offered:
            _end(offered)

    def close(self) -> None:
        """End the bash that waits, if any."""
        waiting, self._waiting = self._waiting, None
        if waiting:
            _end(waiting)
            waiting.channel.close()

    def _is_unhooked(self, launch: Launch) -> bool:
        if not self._unhooked or launch.preexec:
            return False
        return self._unhooked[:3] == (launch, launch.argv, launch.pass_fds)

    def _start(self, launch: Launch, step: int, script_fds: Sequence[int]) -> None:
        channel = Channel()
        gate, opener = os.pipe()
        code = command(channel.inbound)
        wait = f'eval "$(</dev/fd/{gate})"; exec {gate}<&-; [[ -n ${{{PREFIX}go-}} ]] || exit'
        fds = [*(fd for fd in launch.pass_fds if fd not in script_fds), *channel.fds]
        try:
            setting = _setting(launch, bash_argv(code), fds)
            child = spawn_piped(
                bash_argv(f"{{ {wait}; }} 2>/dev/null; {code}"),
                cwd=str(launch.cwd),
                env=launch.env,
                streams=launch.streams,
                pass_fds=[*fds, gate],
            )
        except BaseException:
            os.close(opener)
            channel.close()
            raise
        finally:
            os.close(gate)
        self._waiting = _Waiting(step, child, channel, opener, launch.env, setting)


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


def _update(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """Code that turns one environment into the other, if they differ only in taskp's variables."""
    changed = [name for name, text in new.items() if old.get(name) != text]
    if not old.keys() <= new.keys() or not all(
        re.fullmatch(r"TASKP_\w+", n, re.A) for n in changed
    ):
        return None
    return "".join(f"export {name}={quote_ansi(new[name])}; " for name in changed)


def _end(waiting: _Waiting) -> None:
    process = waiting.child.process
    if process.poll() is None:
        signal_group(process.pid, signal.SIGKILL)
        process.wait()
    for fd in (waiting.gate, *waiting.child.outputs):
        os.close(fd)
