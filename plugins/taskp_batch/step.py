"""The `batch` mode and step kind: one step, which runs every row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp import Skill, StateKey, Step, StepCall, TaskpError, Template, Workspace
from taskp_batch import NAME

if TYPE_CHECKING:
    from taskp_batch.batch import Batch

BATCH: StateKey[Batch] = StateKey()


def plan(skill: Skill, workspace: Workspace) -> list[Step]:
    """The single step of a batch."""
    if "rows" not in skill.settings:
        hint = "use `taskp run SKILL --each FILE`."
        raise TaskpError("a skill cannot have the mode batch", place=skill.place("mode"), hint=hint)
    title = f"the rows of {skill.settings['rows']}"
    return [Step(kind=NAME, template=Template.literal(title), title=title)]


def run_rows(call: StepCall) -> int:
    """Run the rows. If any fails, the batch's summary is the run's error."""
    call.run.state[BATCH].run_rows()
    if call.run.error and call.run.error.status == "stopped":
        raise call.run.error
    return 1 if call.run.error else 0
