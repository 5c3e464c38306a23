"""What a run is asked to do, the steps that do it, and how it went."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Literal

from taskp.errors import ExitCode, Place, Problem, TaskpError
from taskp.records import JSON, record

if TYPE_CHECKING:
    from taskp.skill import Skill
    from taskp.templates import Template, Values

Status = Literal["success", "failed", "cancelled", "stopped", "skipped", "planned"]
"""`cancelled`: by a signal or the caller. `stopped`: for want of approval. `planned`: dry run."""


@record
class Step:
    """One unit of a plan. Only the core runs it."""

    kind: str
    template: Template
    """Its text. When that renders to nothing, the step is skipped."""
    title: str = ""
    place: Place | None = None
    data: Mapping[str, JSON] = field(default_factory=dict)
    """For the step's kind."""
    id: str | None = None
    capture: str | None = None
    """The variable that its stdout becomes."""
    cwd: str | None = None
    timeout_ms: int | None = None
    retry: int = 0
    """Further attempts after a failure."""
    secret: bool = False
    confirm: bool = False
    when: Callable[[Values], bool] | None = None
    """A condition besides those in the template."""
    optional: bool = False
    """Its failure does not fail the run."""
    quiet: bool = False
    """Its stdout is only captured."""
    own_exit_code: bool = False
    """When it fails, taskp exits with its status."""
    lane: tuple[int, ...] | None = None
    """Neighbours with one first number run side by side; with one second number, in order.
    Further pairs divide a lane in the same way."""
    needs: Sequence[int] = ()
    """The positions of earlier optional steps. If one of them failed, this one is skipped."""


class FaultyPlanError(TaskpError):
    """An executor's errors, with the steps that it made all the same, so those get checked too."""

    def __init__(self, problems: Sequence[Problem], steps: Sequence[Step]) -> None:
        first = problems[0]
        super().__init__(first.message, code=ExitCode.INVALID, place=first.place, hint=first.hint)
        self.problems = problems
        self.steps = steps


@record
class StepResult:
    """How one step went."""

    index: int
    """Its position in the plan, from 0."""
    title: str
    status: Status
    id: str | None = None
    exit_code: int | None = None
    duration_ms: int = 0
    attempts: int = 0
    error: TaskpError | None = None
    captured: str | None = None
    """None for a secret step too."""
    exported: Sequence[str] = ()
    """The names of the variables that it exported."""

    def to_json(self) -> dict[str, JSON]:
        """Its entry in `run --json`."""
        return {
            "step": self.index + 1,
            "id": self.id,
            "title": self.title,
            "status": self.status,
            "exit_code": self.exit_code,
            "duration_ms": self.duration_ms,
            "attempts": self.attempts,
            "error": self.error.message if self.error else None,
        }


@record
class Progress:
    """What an earlier attempt at a run achieved, handed in to resume it."""

    run_id: str
    session_id: str
    parent_id: str | None = None
    reserved: Mapping[str, str] = field(default_factory=dict)
    values: Values = field(default_factory=dict)
    """Inputs as they were settled then. They are neither asked for nor checked again."""
    finished: Sequence[StepResult] = ()
    """These steps do not run again; their captures count."""


@record
class Request:
    """What a front end wants run."""

    skill: str | Skill
    inputs: Mapping[str, JSON] = field(default_factory=dict)
    arguments: Sequence[str] = ()
    options: Mapping[str, JSON] = field(default_factory=dict)
    """The values of plugins' run options, such as `model`."""
    dry_run: bool = False
    force: bool = False
    """Go on after a failed step. The run still fails."""
    yes: bool = False
    """Approve in advance whatever would be asked."""
    confirm_steps: bool = False
    start_at: str | None = None
    """A step's id or number."""
    only: Sequence[str] = ()
    progress: Progress | None = None


@record
class Result:
    """How a run went."""

    run_id: str
    session_id: str
    skill: str
    mode: str
    status: Status
    exit_code: int
    duration_ms: int = 0
    steps: Sequence[StepResult] = ()
    output: str = ""
    """The steps' stdout; its end, if it was longer than the front end keeps."""
    output_truncated: bool = False
    log: str = ""
    """The end of stdout and stderr as they came, with secrets masked."""
    error: TaskpError | None = None
    extra: Mapping[str, JSON] = field(default_factory=dict)
    """What plugins add to the JSON form, such as `usage`."""

    @property
    def ok(self) -> bool:
        """Whether the run, or the dry run, succeeded."""
        return self.exit_code == 0

    def to_json(self) -> dict[str, JSON]:
        """The object that `run --json` prints."""
        return {
            "session_id": self.session_id,
            "run_id": self.run_id,
            "skill": self.skill,
            "mode": self.mode,
            "status": self.status,
            "duration_ms": self.duration_ms,
            "steps": [step.to_json() for step in self.steps],
            "output": self.output,
            "output_truncated": self.output_truncated,
            "error": self.error.message if self.error else None,
            **self.extra,
        }
