"""The environment variables that a run gives its processes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.skills.template import RESERVED, Values
from taskp.slots import INPUT_PREFIX, input_variable

if TYPE_CHECKING:
    from taskp.engine.context import Run

VARIABLE_LIMIT = 100_000
ENVIRONMENT_LIMIT = 800_000


def build_environment(run: Run, index: int | None) -> dict[str, str]:
    """The environment for a process that the run, or its step at `index`, starts."""
    values: Values = run.values
    own = {}
    if index is not None:
        step = run.steps[index]
        values, own = run.values_for(step), {"TASKP_STEP": str(index + 1)}
        # A taskp that the step starts cannot otherwise know that its output is a secret.
        own |= {"TASKP_SECRET_STEP": "1"} if step.secret else {}
    env = {k: v for k, v in run.workspace.env.items() if not k.startswith(INPUT_PREFIX)}
    env |= run.env
    room = ENVIRONMENT_LIMIT
    for name, value in list(values.items()):
        size = len(value.text.encode(errors="replace"))
        if name not in RESERVED and size <= min(VARIABLE_LIMIT, room):
            env[input_variable(name)] = value.text
            room -= size
    env = {k: v for k, v in (env | run.exports).items() if v is not None}
    return (
        env
        | own
        | run.descent(index).to_environment()
        | {
            "PWD": str(run.cwd),
            "TASKP_SESSION_ID": run.session_id,
            "TASKP_RUN_ID": run.id,
            "TASKP_SKILL_NAME": run.skill.name,
            "TASKP_ACTION_NAME": run.skill.action,
            "TASKP_SKILL_REF": run.skill.ref,
            "TASKP_MODE": run.skill.mode,
            "TASKP_CALLER_SKILL": run.lineage.caller,
            "TASKP_SKILL_DIR": run.values["__skill_dir__"].text,
            "TASKP_PROJECT": run.values["__project__"].text,
            "TASKP_CWD": run.values["__cwd__"].text,
            "TASKP_DATE": run.values["__date__"].text,
            "TASKP_TIMESTAMP": run.values["__timestamp__"].text,
        }
    )
