"""Running one process to its end."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from taskp.errors import TaskpError
from taskp.process.cancel import Cancel
from taskp.process.group import ask_to_stop, finishes_input, members, signal_group
from taskp.process.inbox import Inbox
from taskp.process.pump import Pump
from taskp.process.shutdown import Shutdown
from taskp.process.spawn import Child, spawn
from taskp.process.streams import Streams
from taskp.process.threads import in_background
from taskp.process.tty.terminal import open_tty

if TYPE_CHECKING:
    from taskp.process.tty.job_control import JobControl
    from taskp.process.tty.pty import Pty

# The end of a process and a cancellation wake us at once. These pace what sends no word.
_POLL_SECONDS = 0.1
_SWEEP_SECONDS = 0.02
# How long a sink has, after a timeout or cancellation, to take the last output.
_SINK_SECONDS = 1.0


class Exit(NamedTuple):
    """How a process ended. `code` is 128 plus the number of a signal that killed it.

    One that traps its signal may end with 0 although it `timed_out` or was `cancelled`.
    `broken_pipe` says that a sink stopped taking its output.
    """

    code: int
    """The exit status."""
    timed_out: bool = False
    """It was stopped by its time limit."""
    cancelled: bool = False
    """It was stopped by a Cancel."""
    broken_pipe: bool = False
    """The reader of its output went away."""


def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    streams: Streams,
    cancel: Cancel,
    timeout_ms: int | None = None,
    pass_fds: Sequence[int] = (),
    preexec: Sequence[Callable[[], None]] = (),
    on_start: Callable[[int], None] | None = None,
    claim: Callable[[], Child | None] | None = None,
) -> Exit:
    """Run `argv` in a process group of its own, whose id `on_start` gets, and wait for it.

    A timeout or `cancel` signals the group once, and kills what is left five seconds later.
    After Ctrl-C at a terminal it has as long as it needs, until another press or the timeout.
    If `cancel` is set already, nothing starts. After a normal end background jobs live on, and
    their further output is discarded. `claim` may supply the process, started beforehand.
    Raises TaskpError if the process cannot start.
    """
    if cancel.signal is not None:
        return Exit(128 + cancel.signal, cancelled=True)
    with ExitStack() as resources:
        job = _Job(streams, cancel, resources)
        job.start(argv, cwd, env, pass_fds, preexec, claim)
        return job.supervise(timeout_ms, on_start)


class _Job:
    """A process, with one thread that waits for it and one that copies its output.

    The calling thread decides everything and blocks on neither, so no sink can hold it up.
    """

    def __init__(self, streams: Streams, cancel: Cancel, resources: ExitStack) -> None:
        self._streams = streams
        self._cancel = cancel
        self._resources = resources
        self._clock = streams.terminal.clock if streams.terminal else time.monotonic
        self._inbox = Inbox()  # The signals that stop the process.
        self._tty: int | None = None
        self._ptys: list[Pty] = []
        self._control: JobControl | None = None
        self._shutdown: Shutdown | None = None
        self._presses = 0  # Of Ctrl-C, since the process last read a key.
        self._interrupted: Shutdown | None = None  # In case the last press turns out to end it.
        self._deadline = float("inf")
        self._error: BaseException | None = None
        self._sink_error: BaseException | None = None
        self._code: int | None = None
        self._timed_out = False
        self._drained = False

    def start(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        pass_fds: Sequence[int],
        preexec: Sequence[Callable[[], None]],
        claim: Callable[[], Child | None] | None,
    ) -> None:
        if self._streams.terminal and (tty := open_tty()) is not None:
            self._tty = tty
            self._resources.callback(os.close, tty)
        with ExitStack() as theirs, ExitStack() as on_failure:
            try:
                self._pump = Pump()
                on_failure.callback(self._pump.close)
                ended, self._announce_end = os.pipe()
                on_failure.callback(os.close, ended)
                on_failure.callback(os.close, self._announce_end)
                child = claim() if claim else None
                stdio = self._connect(theirs, child)
            except OSError as error:
                raise TaskpError(f'cannot run "{argv[0]}": {error.strerror}') from error
            if self._streams.terminal and self._tty is not None:
                from taskp.process.tty.job_control import JobControl

                self._control = JobControl(
                    self._streams.terminal, self._tty, self._ptys, self._on_interrupt
                )
                on_failure.callback(self._control.close, restore_modes=False)
            take_terminal = self._control.reserve() if self._control else None
            self._process = (
                child.process
                if child
                else spawn(
                    argv,
                    cwd=cwd,
                    env=env,
                    stdio=stdio,
                    pass_fds=pass_fds,
                    keep_terminal=self._tty is not None,
                    preexec=[take_terminal, *preexec] if take_terminal else preexec,
                )
            )
            on_failure.pop_all()
        self._group = self._process.pid
        if self._control:
            self._control.begin(self._group)
        in_background(lambda: self._copy_output(ended))
        in_background(self._await_exit)

    def supervise(self, timeout_ms: int | None, on_start: Callable[[int], None] | None) -> Exit:
        if timeout_ms is not None:
            self._deadline = self._clock() + timeout_ms / 1000
        try:
            with self._cancel.on_cancel(self._inbox.wake):
                self._wait(on_start)
            self._drain()
        finally:
            self._pump.abandon()
        if self._error:
            raise self._error
        # A terminal that has hung up fails every write, and its SIGHUP has already reported that.
        if self._sink_error and not self._cancel.is_set:
            raise self._sink_error
        code = 128 + signal.SIGKILL if self._code is None else self._code
        return Exit(code, self._timed_out, self._cancel.is_set, self._pump.broken_pipe)

    def _connect(
        self, theirs: ExitStack, child: Child | None
    ) -> tuple[int | None, int, int | None]:
        """Give our ends of the streams to the pump, and return the process's."""

        started = list(child.outputs) if child else []

        def output(sink: Callable[[bytes], None], is_pty: bool) -> int:
            pty = self._open_pty() if is_pty else None
            if started:
                reader, writer = started.pop(0), -1
            else:
                reader, writer = (pty.reader, pty.writer) if pty else os.pipe()
                theirs.callback(os.close, writer)
            self._pump.read_from(reader, lambda data: self._deliver(sink, data, pty))
            return writer

        streams = self._streams
        stdin = None if streams.stdin is True else subprocess.DEVNULL
        if isinstance(streams.stdin, bytes):
            stdin, feed = os.pipe()
            theirs.callback(os.close, stdin)
            self._pump.write_to(feed, streams.stdin)
        stdout = output(streams.stdout, streams.pty)
        if streams.stderr == streams.stdout:
            return stdin, stdout, stdout
        stderr = None if streams.stderr is None else output(streams.stderr, streams.stderr_pty)
        return stdin, stdout, stderr

    def _open_pty(self) -> Pty:
        from taskp.process.tty.pty import Pty

        self._ptys.append(pty := Pty(self._tty))
        self._resources.callback(pty.close)
        return pty

    def _wait(self, on_start: Callable[[int], None] | None) -> None:
        """Return when the process has ended; if it was told to, when its whole group has."""
        try:
            try:
                if self._control:
                    self._control.poll()
                if on_start:
                    on_start(self._group)
                self._wait_for_end()
            except BaseException as error:  # A callback's, or KeyboardInterrupt.
                self._error = error
                interrupted = isinstance(error, KeyboardInterrupt)
                self._stop(signal.SIGINT if interrupted else signal.SIGTERM)
                self._wait_for_end()
        except BaseException:
            if self._shutdown:
                self._shutdown.enforce(now=True)
            raise
        finally:
            os.close(self._announce_end)
            if self._control:
                self._control.close(restore_modes=self._code != 0 or self._shutdown is not None)

    def _wait_for_end(self) -> None:
        while self._code is None and not (self._shutdown and self._shutdown.kill_timed_out):
            left = _POLL_SECONDS if self._shutdown else self._deadline - self._clock()
            self._poll(min(left, _POLL_SECONDS))
        if self._streams.await_readers:
            self._wait_for_readers()
        if self._control and not self._shutdown:
            self._control.ended(self._process.returncode)
            self._control.take_back()  # This may bring a Ctrl-C to light.
            # One that kept reading the keyboard, as a REPL does, took Ctrl-C for its own.
            if self._presses and (self._code == 128 + signal.SIGINT or not self._control.has_read):
                self._end_by_interrupt()
        self._stop_if_asked()
        while self._shutdown and not self._shutdown.kill_timed_out:
            if self._shutdown.sweep(spare=self._control.sentinel.pid if self._control else None):
                break
            self._poll(_SWEEP_SECONDS)

    def _wait_for_readers(self) -> None:
        """A reader that has only just been forked is not one yet, so look more than once."""
        looks = 0
        while looks < 3 and not (self._shutdown or self._presses):
            spare = self._control.sentinel.pid if self._control else None
            if not (left := [each for each in members({self._group}) if each.pid != spare]):
                return
            looks = 0 if any(map(finishes_input, left)) else looks + 1
            self._poll(_SWEEP_SECONDS, after_end=True)

    def _poll(self, seconds: float, *, after_end: bool = False) -> None:
        stopped_by = self._inbox.get(seconds)
        if self._code is not None and not (self._shutdown or after_end):
            return
        if self._control:
            if stopped_by:
                self._control.stopped(stopped_by)
            self._stop_if_asked()  # First, since polling may stop our whole job.
            self._control.poll()
        self._stop_if_asked()
        if self._shutdown:
            if self._may_take_its_time():
                self._shutdown.extend()
            self._shutdown.enforce(now=self._cancel.is_forced)
        elif (self._code is None or after_end) and self._clock() >= self._deadline:
            self._timed_out = True
            self._stop(signal.SIGTERM)

    def _may_take_its_time(self) -> bool:
        """Whether it is cleaning up after Ctrl-C, with somebody there who can press it again."""
        is_watched = self._control is not None and self._control.is_connected
        is_running = self._code is None and self._clock() < self._deadline
        return is_watched and is_running and self._cancel.signal == signal.SIGINT

    def _stop_if_asked(self) -> None:
        if self._cancel.is_set or self._error or self._sink_error:
            self._stop(self._cancel.signal or signal.SIGTERM)

    def _stop(self, number: int) -> None:
        if self._shutdown:
            return
        with ExitStack() as stack:
            if self._control:
                stack.enter_context(self._control.ending())
            if not self._shutdown:  # Or Ctrl-C got there first.
                self._shutdown = Shutdown(self._group, number, self._clock)
                ask_to_stop(self._group, number)

    def _on_interrupt(self) -> None:
        """The terminal has sent the group SIGINT, so it gets no second signal from us."""
        assert self._control
        self._presses = 1 if self._control.has_read else self._presses + 1
        self._control.watch_reads()
        self._interrupted = Shutdown(self._group, signal.SIGINT, self._clock)
        if self._shutdown or self._cancel.is_set:
            self._end_by_interrupt()
        # At a prompt, people press it twice without meaning more.
        elif self._code is None and self._presses > (2 if self._control.takes_single_keys else 1):
            self._end_by_interrupt()
            self._cancel.set(signal.SIGINT)

    def _end_by_interrupt(self) -> None:
        assert self._streams.terminal and self._interrupted
        self._streams.terminal.interrupted = True
        self._interrupted.extend()
        self._shutdown = self._shutdown or self._interrupted
        self._cancel.set(signal.SIGINT)

    def _drain(self) -> None:
        """Wait for the sinks. A process that ended by itself loses no output to a slow one."""
        patience = _SINK_SECONDS
        while not self._drained and patience > 0:
            began = self._clock()
            self._inbox.get(_POLL_SECONDS)
            if self._shutdown or self._cancel.is_set:
                patience -= self._clock() - began

    # The rest runs in the two threads.

    def _await_exit(self) -> None:
        try:
            while os.WIFSTOPPED(status := os.waitpid(self._group, os.WUNTRACED)[1]):
                self._inbox.put(os.WSTOPSIG(status))
            code = os.waitstatus_to_exitcode(status)
        except ChildProcessError:
            code = 1
            self._error = TaskpError(
                "the system discarded the exit status of a process",
                hint="the program that started taskp must not ignore SIGCHLD",
            )
        self._process.returncode = code
        self._code = 128 - code if code < 0 else code
        self._inbox.wake()

    def _copy_output(self, ended: int) -> None:
        try:
            self._pump.run(ended)
        except BaseException as error:
            self._error = self._error or error
        self._drained = True
        self._inbox.wake()

    def _deliver(self, sink: Callable[[bytes], None], data: bytes, pty: Pty | None) -> None:
        if pty and self._control:
            self._control.mirror_modes()
        try:
            sink(data)
        except BrokenPipeError:
            if self._shutdown or self._cancel.is_set:
                return  # Ctrl-C ends the reader too, which must not cut the cleanup short.
            if pty and self._code is None:
                signal_group(self._group, signal.SIGPIPE)  # A pty would not send it.
                pty.hang_up()
            raise
        except BaseException as error:
            self._sink_error = error
            self._pump.abandon()
            self._inbox.wake()
