"""Building the request that continues a recorded run, for any front end."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from taskp import (
    JSON,
    Frontend,
    Request,
    Skill,
    Step,
    TaskpError,
    Workspace,
    as_text,
    plan_skill,
    step_index,
)
from taskp_history import checks
from taskp_history.commits import committed_inside
from taskp_history.locking import Claim, lock_run
from taskp_history.matching import Match, match_steps
from taskp_history.questions import Questions
from taskp_history.reader import Attempt, SavedRun
from taskp_history.requests import given_values, offer_repeats, recorded_request, restored_request
from taskp_history.restore import Restorer, restored_variable
from taskp_history.store import children


@contextmanager
def resuming(
    workspace: Workspace,
    run_id: str | None,
    frontend: Frontend,
    *,
    inputs: Mapping[str, JSON] | None = None,
    start_at: str | None = None,
    yes: bool = False,
    yes_to: Sequence[str] = (),
    accept: Collection[str] = (),
    undo: bool = True,
    message: str | None = None,
) -> Iterator[tuple[Request, Workspace]]:
    """The request that resumes a run (None: the latest), and the workspace to execute it in.

    Execute it inside the block, which holds the record's lock. `accept` has the words of
    `--accept`. Raises TaskpError to refuse.
    """
    reopens = start_at is not None or message is not None
    with lock_run(workspace, run_id, even_success=reopens) as claim:
        claim.resumed.message = message
        asked = Request(
            skill=claim.saved.skill,
            inputs=inputs or {},
            start_at=start_at,
            yes=yes,
            yes_to=yes_to,
            undo="on_failure" if undo else "never",
        )
        command = f"taskp resume {claim.saved.id}"
        claim.resumed.questions = Questions(workspace, frontend, command, yes=yes, accept=accept)
        yield resume_request(claim, asked), claim.workspace


def resume_request(claim: Claim, asked: Request) -> Request:
    """`asked`, which has what the user asks for now, completed from the record."""
    saved = claim.saved
    request = recorded_request(claim, asked)
    if claim.resumed.message is not None and not asked.start_at:
        request = replace(request, start_at=_conversation_step(claim))
    if claim.resumed.message is None:
        checks.check_superseded(claim.resumed.questions, saved)
    return continue_request(claim, request, request.start_at)


def continue_request(
    claim: Claim, request: Request, start_at: str | None, *, restore_only: bool = False
) -> Request:
    """`request` with the progress of the record. Asks about whatever differs, or raises.

    `restore_only`: it is a child that has succeeded, and nothing will read its variables.
    """
    saved, workspace, resumed, skill = claim.saved, claim.workspace, claim.resumed, request.skill
    assert isinstance(skill, Skill)
    steps = plan_skill(workspace, skill)
    start = step_index(steps, start_at) if start_at else None
    committed = () if start is None else committed_inside(workspace, saved)
    match = match_steps(saved.last, steps, start, committed)
    _check_edit(resumed.questions, saved, steps, match)
    given = given_values(skill, steps, request)
    kept = {at: _with_given(steps[at], done, given) for at, done in sorted(match.kept.items())}
    restorer = Restorer(
        workspace, steps, resumed.checkpoint, given=given, use_env=resumed.questions.use_env
    )
    if restore_only:
        restorer.for_undo(kept, ())
    else:
        restorer.for_resume(skill, kept, match.left_out)
    _check_circumstances(claim, skill, steps, match, restorer, start)
    offer_repeats(resumed.questions, steps, kept, restorer.repeats)
    chosen = [str(index + 1) for index in range(len(steps)) if index not in match.left_out]
    if steps and not chosen:
        raise TaskpError(f"the steps of {saved.id} no longer exist", hint="choose one with --from.")
    resumed.notice = _notice(claim, steps, match)
    resumed.recorded = [done for _, done in sorted(match.kept.items())]
    resumed.kept, resumed.repeats = list(kept.values()), restorer.repeats
    resumed.slots = {
        new: saved.last.slots[old]
        for old, new in match.moved.items()
        if old in saved.last.slots and saved.last.undone.get(old, "children") == "children"
        if start is None or new < start or (new == start and resumed.message is not None)
    }
    request = restored_request(claim, request, steps, restorer)
    assert request.progress
    begun = resumed.checkpoint.start or {"variables": ()}
    stand_ins = [each for each in begun["variables"] if each["name"] in begun["given"]]
    unfinished = _unfinished(saved.last, match)
    resumed.unfinished = list(unfinished.values())
    partial = Restorer(workspace, steps, resumed.checkpoint, given=given, use_env=())
    partial.for_undo(unfinished, ())
    progress = replace(
        request.progress,
        variables=[restored_variable(each) for each in stand_ins],
        unfinished=partial.finished,
    )
    return replace(request, only=chosen if match.left_out else (), progress=progress)


def _unfinished(attempt: Attempt, match: Match) -> dict[int, JSON]:
    """The half-done steps that are to run again. An undo must not forget them meanwhile."""
    return {
        new: done | {"step": new, "title": attempt.plan[old]["title"]}
        for old, done in attempt.started().items()
        if done.get("attempts") and done["status"] != "success"
        if (new := match.moved.get(old)) is not None
        if new not in match.kept and new not in match.left_out
    }


def _check_edit(questions: Questions, saved: SavedRun, steps: Sequence[Step], match: Match) -> None:
    if not (edit := match.edit):
        return None
    if questions.is_child or "edited" in questions.accept:
        why = f"in {saved.skill}, {edit.what}"
        return questions.require("edited", why, "Keep the finished steps?", does="keeps them")
    again = f"`taskp resume {saved.id} --from {min(edit.position + 1, len(steps))}`"
    place = steps[edit.position].place if edit.position < len(steps) else None
    raise TaskpError(edit.what, place=place, hint=edit.hint.format(again=again))


def _check_circumstances(
    claim: Claim,
    skill: Skill,
    steps: Sequence[Step],
    match: Match,
    restorer: Restorer,
    start: int | None,
) -> None:
    saved, workspace, questions = claim.saved, claim.workspace, claim.resumed.questions
    done = sorted(each.index for each in restorer.finished if each.status == "success")
    if start is None:
        checks.check_interruption(questions, saved, steps, match)
        checks.check_restart(questions, saved)
        checks.check_undo(questions, saved, steps, match)
        if done:
            checks.check_failure_hook(questions, saved, skill, match.kept[done[0]])
    elif undone := [old for old in saved.last.undone if match.moved.get(old, start) < start]:
        skipped = checks.listed(map(saved.last.label, sorted(undone)))
        workspace.warn(f"--from skips {skipped}, which was undone")
    if not questions.is_child and claim.resumed.message is None:
        checks.check_stdin(questions, saved, steps, match)
    if start == 0:
        return
    if saved.status != "success" and (done or _has_children(claim)):
        checks.check_commit(questions, workspace, saved)
    over = {each.index for each in restorer.finished}
    checks.check_environment(
        questions,
        workspace,
        claim.resumed.checkpoint,
        saved,
        [steps[at] for at in done],
        # A child that has succeeded stands for a new run, so it must have had the same variables.
        [step for at, step in enumerate(steps) if at not in over or saved.status == "success"],
        [change.name for each in restorer.finished for change in each.changes],
    )


def _has_children(claim: Claim) -> bool:
    return not claim.resumed.questions.is_child and bool(children(claim.workspace, claim.saved.id))


def _conversation_step(claim: Claim) -> str:
    slots = claim.resumed.checkpoint.lasting_slots
    if steps := [index for index, slot in claim.saved.last.slots.items() if slot in slots]:
        return str(max(steps) + 1)
    raise TaskpError(
        f"{claim.saved.id} has no conversation to continue",
        hint="an agent's conversation is kept for seven days.",
    )


def _notice(claim: Claim, steps: Sequence[Step], match: Match) -> str:
    left = [at for at in range(len(steps)) if at not in match.kept and at not in match.left_out]
    where = f"at step {left[0] + 1} of {len(steps)}" if left else "after its last step"
    place = "" if claim.resumed.questions.is_child else f", in {claim.workspace.cwd}"
    return f"Resuming {claim.saved.skill} {where if steps else 'with its needs'}{place}"


def _with_given(step: Step, done: JSON, given: Mapping[str, JSON]) -> JSON:
    """A capture that the user gives replaces the saved one, in later resumes too."""
    if step.capture and step.capture in given and not step.secret:
        return done | {"captured": {"text": as_text(given[step.capture])}}
    return done
