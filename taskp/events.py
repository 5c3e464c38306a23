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


class StepStarted(NamedTuple):
    """An attempt at `run.steps[step]` is about to begin."""

    run: Run
    step: int
    attempt: int


class ProcessStarted(NamedTuple):
    """A step has started a process group."""

    run: Run
    step: int
    group: int


class Output(NamedTuple):
    """Bytes from a step, or from a hook (`step` None, always stderr).

    stdout is the author's data, unchanged: pass it through `run.secrets` before you store it or
    send it on. stderr is already masked. `markdown` marks a model's finished answer.
    """

    run: Run
    step: int | None
    stream: Literal["stdout", "stderr"]
    data: bytes
    markdown: bool = False


class StepFinished(NamedTuple):
    """A step has ended or was skipped. Steps that an earlier attempt finished are not repeated."""

    run: Run
    result: StepResult


class UndoStarted(NamedTuple):
    """An attempt at the undo of `run.steps[step]` is about to begin. Its output is all stderr."""

    run: Run
    step: int
    attempt: int


class UndoFinished(NamedTuple):
    """The undo of the step at `result.index` has ended. Only `success` means that it is undone."""

    run: Run
    result: StepResult


class Decided(NamedTuple):
    """An approval was given or withheld."""

    run: Run
    approval: Approval
    granted: bool
    by: Literal["user", "yes", "policy", "nobody"]


class Notice(NamedTuple):
    """A line for the user. `detail` is shown only on request; a `hint` closes the run's report."""

    run: Run
    text: str
    level: Literal["detail", "info", "warning", "hint"] = "info"


class RunFinished(NamedTuple):
    """The run is over, hooks included."""

    run: Run
    result: Result
