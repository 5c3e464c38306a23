"""A plan: the list of steps that an executor makes from a skill."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING

from taskp.errors import ExitCode, Place, Problem, TaskpError
from taskp.records import JSON, record

if TYPE_CHECKING:
    from taskp.skills.template import Template, Values


@record
class Step:
    """One unit of a plan. Only the core runs it."""

    kind: str
    """The name of the StepKind that runs it."""
    template: Template
    """Its text. When that renders to nothing, the step is skipped."""
    title: str = ""
    """Its heading, for progress lines."""
    place: Place | None = None
    """Where it is written."""
    lines: Sequence[int] = ()
    """The file's line for each line of its text, if they are not those just below `place`."""
    data: Mapping[str, JSON] = field(default_factory=dict)
    """For the step's kind."""
    id: str | None = None
    """Its name for `--from` and `--only`."""
    capture: str | None = None
    """The variable that its stdout becomes."""
    cwd: str | None = None
    """Its working directory, relative to the run's."""
    keep_cwd: bool = False
    """It starts where the last such step ended, as commands typed into one terminal do."""
    timeout_ms: int | None = None
    """The time limit for each attempt."""
    retry: int = 0
    """Further attempts after a failure."""
    secret: bool = False
    """Its output is hidden, and masked from then on."""
    renewable: bool = False
    """With `secret`: it may give a new value when a resume runs it again."""
    confirm: bool = False
    """It needs approval."""
    manual: bool = False
    """It is an instruction, which a person confirms having done."""
    prose: str = ""
    """The Markdown above its fence, as written. Its approval shows this."""
    undo: Step | None = None
    """What reverses it when the run fails. That is not numbered among the plan's steps."""
    always: bool = False
    """For an undo: it also runs if its own step failed."""
    commit: bool = False
    """Once it has succeeded, no step above it is undone."""
    parallel: bool = False
    """It may run at the same time as its `parallel` neighbours."""
    when: Callable[[Values], bool] | None = None
    """A condition besides those in the template."""
    optional: bool = False
    """Its failure does not fail the run."""
    quiet: bool = False
    """Its stdout is only captured."""
    own_exit_code: bool = False
    """When it fails, taskp exits with its status."""
    lane: tuple[int, ...] | None = None
    """Neighbours with one first number run in parallel; with one second number, in order.
    Further pairs divide a lane in the same way."""
    label: str | None = None
    """Put before each line of its output, which then arrives in whole lines."""
    needs: Sequence[int] = ()
    """The positions of earlier optional steps. If one of them failed, this one is skipped."""


class FaultyPlanError(TaskpError):
    """An executor's errors, with the steps that it made all the same, so those get checked too."""

    def __init__(self, problems: Sequence[Problem], steps: Sequence[Step]) -> None:
        first = problems[0]
        super().__init__(first.message, code=ExitCode.INVALID, place=first.place, hint=first.hint)
        self.problems = problems
        """Every problem found."""
        self.steps = steps
        """The steps that could be made."""
