"""Which failures are retried, and how long to wait between attempts."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from taskp.engine.context import Run
from taskp.engine.result import StepResult
from taskp.engine.step_context import (
    ReaderLeftError,
)
from taskp.errors import TaskpError
from taskp.frontend import RefusedError
from taskp.skills.plan import Step

FIRST_RETRY_SECONDS = 0.5


LONGEST_RETRY_SECONDS = 30


def is_final(error: TaskpError) -> bool:
    """Whether the error ends the run despite `retry=` and `--force`."""
    return isinstance(error, RefusedError | ReaderLeftError)


def with_retries(run: Run, step: Step, attempt: Callable[[int], StepResult]) -> StepResult:
    """Call `attempt` with 1, 2, ... until it succeeds or the step's retries are used up."""
    if not (step.retry and run.frontend.stdin and step.lane is None) or run.undoing:
        return _retry(run, step, attempt, lambda: True)
    from taskp.process.stdin import StdinMark

    with closing(StdinMark()) as mark:
        return _retry(run, step, attempt, mark.rewind)


def _retry(
    run: Run, step: Step, attempt: Callable[[int], StepResult], rewind: Callable[[], bool]
) -> StepResult:
    number = 1
    while (result := attempt(number)).error and number <= step.retry:
        if is_final(result.error):
            break
        if not (run.cancel.is_set or rewind()):
            run.notify(
                "not retrying, since the step may have read piped input that it cannot be given"
                " twice; redirect stdin from a file, or from /dev/null",
                "warning",
            )
            break
        pause = min(FIRST_RETRY_SECONDS * 2 ** min(number - 1, 10), LONGEST_RETRY_SECONDS)
        if not run.cancel.is_set:
            run.notify(f"{result.error.message}; retrying in {pause:g} s", "warning")
        if run.cancel.wait(pause):
            break
        number += 1
    return result
