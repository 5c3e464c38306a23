"""`taskp run --each`: one run for each row of a file. Other plugins may offer a `Pool`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import taskp
from taskp import JSON, RunOption, SkillKey, StepKind, TaskpError, hookimpl, hookspec, lazy, record

if TYPE_CHECKING:
    from concurrent.futures import Executor
    from contextlib import AbstractContextManager

    from taskp import Run, Workspace
    from taskp.process import Cancel
    from taskp_history.locking import Claim

__all__ = ["Pool"]

NAME = "batch"
OPTIONS = ("each", "pool", "max_failures")
DEFAULT_POOL = "threads"


@record
class Pool:
    """Where the rows of a batch run.

    Its executor is given `submit(work, job)` for each row, with the same `work` every time, and
    must never call that twice. If `submit` raises or the future is cancelled, the row has not
    begun. If the future raises, the row is reported as lost.
    """

    hook: ClassVar[str] = "taskp_pools"
    kind: ClassVar[str] = "pool"

    name: str
    """The value of `--pool` that selects it."""
    open: Callable[[Workspace, int | None, Cancel], AbstractContextManager[tuple[Executor, int]]]
    """Given `--jobs` and the batch's Cancel, provide an executor and how many rows it takes."""
    remote: bool = False
    """Rows run in other processes. `work` can then be pickled, includes the skill's folder and no
    password, and takes a Cancel of that process as its second argument."""


class BatchHooks:
    """The hooks that this plugin adds."""

    @hookspec
    def taskp_pools(self) -> Iterable[Pool]:
        """Offer pools for `taskp run --each FILE --pool NAME`.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_pools():
            yield Pool(name="ray", open=lazy("acme.ray:open_pool"), remote=True)
        ```
        """
        return ()


@hookimpl
def taskp_hookspecs() -> Iterator[object]:
    yield BatchHooks


@hookimpl
def taskp_pools() -> Iterator[Pool]:
    yield Pool(name=DEFAULT_POOL, open=lazy("taskp_batch.pools:threads"))


@hookimpl
def taskp_executors() -> Iterator[taskp.Executor | StepKind]:
    yield taskp.Executor(name=NAME, plan=lazy("taskp_batch.step:plan"))
    yield StepKind(name=NAME, run=lazy("taskp_batch.step:run_rows"), starts_runs=True)


@hookimpl
def taskp_commands() -> Iterator[RunOption]:
    # Each takes over, so that one without --each is refused before any input is asked for.
    option = partial(RunOption, group="Batches", takes_over=lazy("taskp_batch.command:run_each"))
    text = "Run once for each row of a CSV or JSON Lines file; - is stdin."
    yield option(name="each", metavar="FILE", help=text)
    yield option(name="pool", metavar="NAME", help="With --each: where the rows run.")
    text = "With --each: start no more rows after N have failed."
    yield option(name="max_failures", metavar="N", type=_count, help=text)


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="max_failures", type=lazy("taskp.validation:Positive"))


@hookimpl
def taskp_prepare_run(run: Run) -> None:
    for name in run.request.options.keys() & OPTIONS:
        raise TaskpError(
            f"--{name.replace('_', '-')} works only with `taskp run` on the command line"
        )


@hookimpl(optionalhook=True)
def taskp_resume_run(claim: Claim, flags: Mapping[str, JSON]) -> int | None:
    if NAME not in claim.saved.notes:
        return None
    from taskp_batch.resume import resume

    return resume(claim, flags)


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
