"""A process that a run is about to start, as the `taskp_launch` hook sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from taskp.events import ProcessStarted
from taskp.process import Cancel, Exit, Streams, run_process

if TYPE_CHECKING:
    from taskp.engine.context import Run


class Launch:
    """A process that is about to start. A `taskp_launch` hook may change any attribute."""

    def __init__(
        self,
        purpose: Literal["step", "hook", "context", "input", "tool"],
        *,
        cwd: Path,
        env: dict[str, str],
        streams: Streams,
        cancel: Cancel,
        argv: Sequence[str] = (),
        timeout_ms: int | None = None,
        step: int | None = None,
    ) -> None:
        self.purpose = purpose
        """What the process is for. `input` gives a default or choices, and `tool` is a
        command that a model chose."""
        self.argv = list(argv)
        """The program and its arguments. `Run.shell` fills this in."""
        self.cwd = cwd
        """The working directory."""
        self.env = env
        """The whole environment."""
        self.streams = streams
        """Where its output goes, and what it reads."""
        self.cancel = cancel
        """Stops the process when set."""
        self.timeout_ms = timeout_ms
        """The time limit, if any."""
        self.step = step
        """The index of the step that starts it, if any."""
        self.pass_fds: list[int] = []
        """File descriptors that it inherits. A script's values arrive on one of them."""
        self.preexec: list[Callable[[], None]] = []
        """Called in the new process before the program starts. Import nothing and take no lock."""


def start_process(run: Run, launch: Launch) -> Exit:
    """What `taskp_launch` does when no plugin takes over."""
    return run_process(
        launch.argv,
        cwd=str(launch.cwd),
        env=launch.env,
        streams=launch.streams,
        cancel=launch.cancel,
        timeout_ms=launch.timeout_ms,
        pass_fds=launch.pass_fds,
        preexec=launch.preexec,
        on_start=None if launch.step is None else partial(_started, run, launch),
        claim=partial(run.standby.claim, launch) if run.standby else None,
    )


def _started(run: Run, launch: Launch, group: int) -> None:
    assert launch.step is not None
    run.emit(ProcessStarted(run, launch.step, group))
    if run.standby:
        run.standby.start_next(run, launch)
