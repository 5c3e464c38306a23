"""What a front end asks the engine to run."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, Literal

from taskp.plugin.state import StateKey
from taskp.records import JSON, record

if TYPE_CHECKING:
    from taskp.engine.result import StepResult
    from taskp.shell.variables import Variable
    from taskp.skills.model import Skill
    from taskp.skills.template import Values


@record
class Progress:
    """What an earlier attempt at a run achieved, handed in to resume it."""

    run_id: str
    """The ID to continue under."""
    session_id: str
    """The ID of the outermost run."""
    parent_id: str | None = None
    """The ID of the run directly above."""
    reserved: Mapping[str, str] = field(default_factory=dict)
    """The first attempt's reserved variables, such as `__date__`."""
    values: Values = field(default_factory=dict)
    """Inputs as they were settled then. They are neither asked for nor checked again."""
    finished: Sequence[StepResult] = ()
    """These steps do not run again; their captures count."""
    unfinished: Sequence[StepResult] = ()
    """These steps failed or were cut off, and run again. Until then their `undo always` is due."""
    repeated: Collection[int] = ()
    """Finished steps that run again only for their values. If one fails, the run stops."""
    succeeded: bool = False
    """The run is a child that has already succeeded. It is only restored, and no hook runs."""
    variables: Sequence[Variable] = ()
    """What its `before` hooks had set, for an attempt in which they do not run."""
    state: Mapping[StateKey[Any], Any] = field(default_factory=dict)
    """What `run.state` starts with."""


@record
class Request:
    """What a front end wants run."""

    skill: str | Skill
    """A reference such as `deploy` or `db:migrate`, or a loaded skill."""
    inputs: Mapping[str, JSON] = field(default_factory=dict)
    """Input values by name."""
    arguments: Sequence[str] = ()
    """Free arguments."""
    options: Mapping[str, JSON] = field(default_factory=dict)
    """The values of plugins' run options, such as `model`."""
    dry_run: bool = False
    """Return the plan and run nothing."""
    force: bool = False
    """Continue after a failed step. The run still fails."""
    yes: bool = False
    """Give in advance every approval that is not `explicit`."""
    yes_to: Sequence[str] = ()
    """The ids or numbers of steps to approve in advance, `manual` ones included.
    `SKILL/STEP` names a step of a child run."""
    undo: Literal["on_failure", "never", "only"] = "on_failure"
    """`only` undoes the steps in `progress.finished`. It runs no hook, and no step but those in
    `only`, which fetch values for the undo."""
    jobs: int | None = None
    """How many needs, or rows of a batch, may run at once. None: the default of each."""
    confirm_steps: bool = False
    """Ask before every step."""
    start_at: str | None = None
    """A step's id or number."""
    only: Sequence[str] = ()
    """Run only the steps with these ids or numbers."""
    parent_step: int | None = None
    """For a child: the index of the step that starts it, with which it is resumed and undone."""
    key: str | None = None
    """For a child: a name, unique in its parent, by which a resume finds it. Not a secret."""
    is_need: bool = False
    """For a child: it is one of its parent's needs, so what it exports is handed on."""
    own_secrets: bool = False
    """For a child: its siblings need not mask its secrets, as with the rows of a batch."""
    progress: Progress | None = None
    """For a resume: what is already done."""
