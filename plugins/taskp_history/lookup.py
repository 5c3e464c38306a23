"""Finding a run's skill again. One that was made in memory has no name that leads to it."""

from __future__ import annotations

import os

from taskp import (
    ExitCode,
    Place,
    Result,
    Run,
    Skill,
    TaskpError,
    Workspace,
    all_listings,
    events,
    find_skill,
    runnable,
)


def find_again(
    workspace: Workspace, ref: str, path: str, mode: str | None, *, running: bool
) -> Skill:
    """The skill as it is now, if its name still means the same one."""
    try:
        skill = runnable(find_skill(workspace, ref, running=running))
    except TaskpError:
        if all_listings(workspace, ref.split(":")[0]) or (".md" in ref and os.path.exists(path)):
            raise
        raise TaskpError(
            f'this run cannot be resumed, since there is no skill named "{ref}"',
            code=ExitCode.NOT_FOUND,
            hint="restore the skill; if a command started the run, give that command again.",
        ) from None
    if (skill.ref, str(skill.path), skill.mode) != (ref, path, mode or skill.mode):
        raise TaskpError(
            f"{ref} is no longer the {mode or skill.mode} skill that this run took from {path}",
            place=Place(str(skill.path)),
            hint=f"`taskp run {ref}` starts over.",
        )
    return skill


def is_resumable(run: Run) -> bool:
    """Whether a resume would find the run's skill, and all of its arguments."""
    skill, given = run.skill, [*run.request.arguments, *run.request.options.values()]
    if run.secrets.mask_json(given) != given:
        return False
    try:
        find_again(run.origin, skill.ref, str(skill.path), skill.mode, running=False)
    except TaskpError:
        return False
    return True


def offer_commands(run: Run, result: Result) -> None:
    """Print the commands that undo and continue a run that did not succeed."""
    # A nested run's parent says it, and a wrapped command should sound like that command alone.
    if run.lineage.parent_id or run.skill.arguments == "verbatim" or not run.frontend.has_shell:
        return
    hints = [f"To undo: taskp runs undo {run.id}"] if result.undo_pending else []
    if run.request.undo != "only":
        hints.append(f"To continue: taskp resume {run.id}")
    for hint in hints:
        # Not through `notify`, where a short password would mask a part of the command.
        run.emit(events.Notice(run, hint, "hint"))
