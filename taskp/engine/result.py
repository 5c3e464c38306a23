"""The outcome of a run and of each of its steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Literal

from taskp.errors import TaskpError
from taskp.records import JSON, record

if TYPE_CHECKING:
    from taskp.shell.variables import Variable


Status = Literal["success", "failed", "cancelled", "stopped", "skipped", "planned"]
"""`cancelled`: by a signal or the caller. `stopped`: for want of approval. `planned`: dry run."""


@record
class StepResult:
    """How one step went."""

    index: int
    """Its position in the plan, from 0."""
    title: str
    """The step's title."""
    status: Status
    """`success`, `failed`, `skipped`, `stopped` or `cancelled`."""
    id: str | None = None
    """The step's id."""
    exit_code: int | None = None
    """The exit status of its last attempt."""
    duration_ms: int = 0
    """The time of all attempts together."""
    attempts: int = 0
    """How often it started."""
    error: TaskpError | None = None
    """Why it did not succeed."""
    captured: str | None = None
    """None for a secret step too."""
    exported: Sequence[str] = ()
    """The names of the variables that it exported."""
    command: str | None = None
    """The command that made it fail, as written."""
    stderr: str | None = None
    """If it failed, the end of its stderr, with secrets masked."""
    changes: Sequence[Variable] = ()
    """The variables and functions that it set or unset, with their values. Never in `--json`."""
    committed: bool = False
    """An earlier attempt went past a `commit` step below it, so it is never undone."""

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
        } | (self._failure() if self.status == "failed" else {})

    def _failure(self) -> dict[str, JSON]:
        place = self.error.place if self.error else None
        return {"command": self.command, "line": place and place.line, "stderr": self.stderr}


@record
class Result:
    """How a run went."""

    run_id: str
    """The run's ID."""
    session_id: str
    """The ID of the outermost run."""
    skill: str
    """The skill's reference."""
    mode: str
    """The skill's mode."""
    status: Status
    """`success`, `failed`, `stopped`, `cancelled`, or `planned` for a dry run."""
    exit_code: int
    """What `taskp run` exits with."""
    duration_ms: int = 0
    """How long the run took."""
    steps: Sequence[StepResult] = ()
    """The result of each step that was reached."""
    undo: Sequence[StepResult] = ()
    """The result of each undo that was reached, last step first."""
    undo_pending: Sequence[int] = ()
    """The positions of the steps that `taskp runs undo` would still undo, last first."""
    committed: bool = False
    """Whether a `commit` step keeps the steps above it from being undone."""
    output: str = ""
    """The steps' stdout; its end, if it was longer than the front end keeps."""
    output_truncated: bool = False
    """Whether the start of `output` was dropped."""
    log: str = ""
    """The end of stdout and stderr as they came, with secrets masked."""
    error: TaskpError | None = None
    """Why the run did not succeed."""
    extra: Mapping[str, JSON] = field(default_factory=dict)
    """Keys that plugins add to the JSON form, such as `usage`. They cannot replace taskp's."""
    plan: Sequence[JSON] = ()
    """For a dry run, each step as `--json` shows it."""

    @property
    def ok(self) -> bool:
        """Whether the run, or the dry run, succeeded."""
        return self.exit_code == 0

    def to_json(self) -> dict[str, JSON]:
        """The object that `run --json` prints."""
        is_plan = self.status == "planned"
        own = {
            "session_id": self.session_id or None,
            "run_id": self.run_id or None,
            "skill": self.skill or None,
            "mode": self.mode or None,
            "status": self.status,
            "duration_ms": self.duration_ms,
            "steps": list(self.plan) if is_plan else [step.to_json() for step in self.steps],
            "undo": [step.to_json() for step in self.undo],
            "undo_pending": [index + 1 for index in self.undo_pending],
            "output": "" if is_plan else self.output,
            "output_truncated": self.output_truncated,
            "error": self.error.message if self.error else None,
        }
        return own | {key: value for key, value in self.extra.items() if key not in own}


def refusal_json(ref: str | None, mode: str | None, error: TaskpError | str) -> JSON:
    """The `--json` object of a run that never started."""
    error = TaskpError(error) if isinstance(error, str) else error
    return Result(
        run_id="",
        session_id="",
        skill=ref or "",
        mode=mode or "",
        status=error.status,
        exit_code=error.code,
        error=error,
    ).to_json()
