"""What a run tells its front end and observers. Each event's first field is the run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.result import Result, StepResult
    from taskp.frontend import Approval


class Event(Protocol):
    """Any event. Plugins may add their own; ignore those that you do not know."""

    @property
    def run(self) -> Run:
        """The run."""


class RunStarted(NamedTuple):
    """Inputs and plan are settled, and nothing has run yet."""

    run: Run
    """The run."""


class StepStarted(NamedTuple):
    """An attempt at `run.steps[step]` is about to begin."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    attempt: int
    """1 for the first attempt."""


class ProcessStarted(NamedTuple):
    """A step has started a process group."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    group: int
    """The ID of the process group."""


class Output(NamedTuple):
    """Bytes from a step, or from a hook (`step` None, always stderr).

    stdout is the author's data, unchanged: pass it through `run.secrets` before you store it or
    send it on. stderr is already masked. `markdown` marks a model's finished answer.
    """

    run: Run
    """The run."""
    step: int | None
    """The step's position in the plan, from 0."""
    stream: Literal["stdout", "stderr"]
    """Which stream it was written to."""
    data: bytes
    """The bytes."""
    markdown: bool = False
    """It is a model's finished answer."""


class StepFinished(NamedTuple):
    """A step has ended or was skipped. Steps that an earlier attempt finished are not repeated."""

    run: Run
    """The run."""
    result: StepResult
    """The step's result."""


class UndoStarted(NamedTuple):
    """An attempt at the undo of `run.steps[step]` is about to begin. Its output is all stderr."""

    run: Run
    """The run."""
    step: int
    """The step's position in the plan, from 0."""
    attempt: int
    """1 for the first attempt."""


class UndoFinished(NamedTuple):
    """The undo of the step at `result.index` has ended. Only `success` means that it is undone."""

    run: Run
    """The run."""
    result: StepResult
    """The result of the undo."""


class HookStarted(NamedTuple):
    """A command from a skill's `hooks`, or from those in config.toml, is about to begin."""

    run: Run
    """The run that it belongs to."""
    phase: str
    """`before`, `after`, `on_failure` or `on_success`."""
    is_global: bool
    """Whether it comes from config.toml."""


class Decided(NamedTuple):
    """An approval was given or withheld."""

    run: Run
    """The run."""
    approval: Approval
    """What was asked."""
    granted: bool
    """The decision."""
    by: Literal["user", "yes", "policy", "nobody"]
    """Who decided: the user, `--yes`, an approver, or `nobody` if taskp could not prompt."""


class Notice(NamedTuple):
    """A line for the user. `detail` is shown only on request; a `hint` closes the run's report."""

    run: Run
    """The run."""
    text: str
    """The message."""
    level: Literal["detail", "info", "warning", "hint"] = "info"
    """How prominently to show it."""


class RunFinished(NamedTuple):
    """The run is over, hooks included."""

    run: Run
    """The run."""
    result: Result
    """The run's result."""
