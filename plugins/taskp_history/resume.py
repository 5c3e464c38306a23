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
    Value,
    Workspace,
    as_text,
    input_type,
    match_name,
    plan_skill,
    step_index,
    variable_names,
)
from taskp_history import checks
from taskp_history.locking import Claim, lock_run
from taskp_history.lookup import find_again
from taskp_history.matching import Match, match_steps
from taskp_history.questions import Questions
from taskp_history.reader import Attempt, SavedRun, label
from taskp_history.restore import Repeat, Restorer, restored_variable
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


def recorded_request(claim: Claim, asked: Request) -> Request:
    """`asked` with the run's skill, arguments and options."""
    saved, attempt = claim.saved, claim.saved.last.entry
    if plugin := next(iter(saved.notes), None):
        hint = f"run `taskp resume {saved.id}` with that plugin active."
        raise TaskpError(f"only the plugin {plugin} can resume {saved.id}", hint=hint)
    if any(each.get("withheld") for each in [*attempt["arguments"], *attempt["options"].values()]):
        raise TaskpError(
            f"an argument of {saved.id} contained a password, so it was not saved",
            hint=f"`taskp run {saved.skill} --from STEP` starts a new run at any step.",
        )
    mode, running = saved.header["mode"], not asked.dry_run
    options = {name: each.get("data", each["text"]) for name, each in attempt["options"].items()}
    # `--sandbox` replaces `--no-sandbox`, and the other way round.
    replaced = {name.removeprefix("no_") for name in asked.options}
    options = {n: v for n, v in options.items() if n.removeprefix("no_") not in replaced}
    return replace(
        asked,
        skill=find_again(claim.workspace, saved.skill, saved.path, mode, running=running),
        arguments=[word["text"] for word in attempt["arguments"]],
        options=options | dict(asked.options),
        confirm_steps=asked.confirm_steps or attempt["confirm_steps"],
        jobs=asked.jobs or attempt.get("jobs"),
    )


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
    match = match_steps(saved.last, steps, start)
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


def given_values(skill: Skill, steps: Sequence[Step], request: Request) -> dict[str, JSON]:
    """The inputs and captures that a request gives, under their declared names."""
    names = variable_names(skill, steps)
    return {match_name(name, names) or name: value for name, value in request.inputs.items()}


def restored_request(
    claim: Claim, request: Request, steps: Sequence[Step], restorer: Restorer
) -> Request:
    """`request` with the recorded inputs and the restored steps."""
    skill, inputs = request.skill, claim.saved.last.inputs
    assert isinstance(skill, Skill)
    given = given_values(skill, steps, request)
    settled = request.progress.values if request.progress else {}
    claim.resumed.given = {*given, *settled}
    values = {
        name: Value(value["text"], value.get("data", value["text"]))
        for name, value in inputs.items()
        if name not in given and not value.get("withheld")
    }
    made = {steps[done.index].capture for done in restorer.finished if done.status == "success"}
    captures = {step.capture for step in steps} - made - {spec.name for spec in skill.inputs}
    # An input may be a password by now.
    still_declared = {
        spec.name: values[spec.name]._replace(secret=input_type(claim.workspace, spec).secret)
        for spec in skill.inputs
        if spec.name in values
    }
    return replace(
        request,
        skill=_asking_again(skill, inputs),
        inputs={name: value.text for name, value in values.items() if name in captures} | given,
        start_at=None,
        progress=replace(
            claim.progress,
            finished=restorer.finished,
            repeated=set(restorer.repeats),
            values={**still_declared, **settled},
        ),
    )


def offer_repeats(
    questions: Questions,
    steps: Sequence[Step],
    kept: Mapping[int, JSON],
    repeats: Mapping[int, Repeat],
) -> None:
    """Ask before a finished step runs again for a value, unless it is a `secret` one."""
    if not (offered := {at: repeats[at] for at in sorted(repeats) if not steps[at].secret}):
        return
    names = checks.listed(label(at, kept[at]["title"]) for at in offered)
    variables = list(dict.fromkeys(name for each in offered.values() for name in each.lost))
    captures = [steps[at].capture or "" for at, each in offered.items() if each.lost_capture]
    ways = [
        *(f"export {name}=... with --use-env {name}" for name in variables if "(" not in name),
        *(f"--set {name}=..." for name in captures),
    ]
    lost = [*variables, *captures]
    supply = f"supply {'them' if lost[1:] else 'it'} ({', '.join(ways)}), or " if ways else ""
    questions.require(
        None,
        f"{', '.join(lost)} from {names} {'were' if lost[1:] else 'was'} not saved",
        f"Run {names} again?",
        otherwise=f"{supply}pass --yes to run {names} again",
        by_yes=True,
    )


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


def _asking_again(skill: Skill, saved: Mapping[str, JSON]) -> Skill:
    """A default, or nothing, must not silently take the place of a value that was not saved."""
    lost = {
        name for name, each in saved.items() if each.get("withheld") and not each.get("default")
    }
    inputs = [
        replace(spec, required=True, default=None, ask=True) if spec.name in lost else spec
        for spec in skill.inputs
    ]
    return replace(skill, inputs=inputs)
