"""Making the request that goes on with a recorded run, for any front end."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from taskp import (
    JSON,
    Approval,
    Frontend,
    Input,
    RefusedError,
    Request,
    Skill,
    Step,
    StepResult,
    TaskpError,
    Value,
    Workspace,
    as_text,
    input_type,
    input_variable,
    match_name,
    parse_input,
    plan_skill,
    step_index,
    variable_names,
)
from taskp_history import RESUMED
from taskp_history.locking import Claim, lock_run
from taskp_history.lookup import find_again
from taskp_history.matching import Match, match_steps
from taskp_history.reader import SavedRun, label
from taskp_history.repeats import Repeats, find_repeats


@contextmanager
def resuming(
    workspace: Workspace,
    run_id: str | None,
    frontend: Frontend,
    *,
    inputs: Mapping[str, JSON] | None = None,
    start_at: str | None = None,
    yes: bool = False,
) -> Iterator[tuple[Request, Workspace]]:
    """The request that resumes a run (None: the latest), and the workspace to execute it in.

    Execute it inside the block, which holds the record's lock. Raises TaskpError to refuse.
    """
    with lock_run(workspace, run_id, even_success=start_at is not None) as claim:
        asked = Request(skill=claim.saved.skill, inputs=inputs or {}, start_at=start_at, yes=yes)
        yield resume_request(claim, frontend, asked), claim.workspace


def resume_request(
    claim: Claim, frontend: Frontend, asked: Request, accepted: Collection[str] = ()
) -> Request:
    """`asked`, which holds what the user asks for now, completed from the record.

    `accepted` are exported variables to take from the environment although a step replaced them.
    """
    saved, workspace, header = claim.saved, claim.workspace, claim.saved.header
    attempt = saved.last.entry
    _refuse_lost(saved)
    running = not asked.dry_run
    skill = find_again(workspace, saved.skill, header["path"], header["mode"], running=running)
    steps = plan_skill(workspace, skill)
    names = variable_names(skill, steps)
    given = {match_name(name, names) or name: value for name, value in asked.inputs.items()}
    start = step_index(steps, asked.start_at) if asked.start_at else None
    match = match_steps(saved.last, steps, start, saved.id)
    _refuse_other_values(claim, skill, steps, match.kept, given)
    kept = {index: _with_given(steps[index], done, given) for index, done in match.kept.items()}
    repeats = find_repeats(steps, kept, workspace.env, given=given, accepted=accepted)
    questions = [
        *_after_a_kill(saved, match, len(steps)),
        *_offers(kept, repeats, workspace.env),
    ]
    approvals = [_agree(frontend, asked, *question) for question in questions if running]
    finished = [
        _result(steps[index], done)
        for index, done in kept.items()
        if index not in repeats.unasked and index not in repeats.offered
    ]
    values = {
        name: Value(value["text"], value.get("data", value["text"]))
        for name, value in attempt["inputs"].items()
        if name not in given and not value.get("withheld")
    }
    captured = {steps[done.index].capture for done in finished if done.status == "success"}
    inputs = {spec.name for spec in skill.inputs}
    stand_ins = {n: v.text for n, v in values.items() if n in set(names) - inputs - captured}
    chosen = [str(index + 1) for index in range(len(steps)) if index not in match.left_out]
    if not chosen:
        raise TaskpError(f"the steps of {saved.id} are all gone", hint="choose one with --from.")
    resumed = replace(
        claim.progress.state[RESUMED],
        notice=_notice(claim, steps, match),
        kept=list(kept.values()),
        approvals=approvals,
        exports=repeats.exports,
    )
    return replace(
        asked,
        skill=_asking_again(skill, attempt["inputs"]),
        inputs=stand_ins | given,
        arguments=[word["text"] for word in attempt["arguments"]],
        options={name: each.get("data", each["text"]) for name, each in attempt["options"].items()},
        confirm_steps=asked.confirm_steps or attempt["confirm_steps"],
        start_at=None,
        only=chosen if match.left_out else (),
        progress=replace(
            claim.progress,
            finished=finished,
            values=_still_valid(workspace, skill, values),
            state={RESUMED: resumed},
        ),
    )


def _notice(claim: Claim, steps: Sequence[Step], match: Match) -> str:
    left = [at for at in range(len(steps)) if at not in match.kept and at not in match.left_out]
    where = f"at step {left[0] + 1} of {len(steps)}" if left else "after its last step"
    return f"Resuming {claim.saved.skill} {where}, in {claim.workspace.cwd}"


def _refuse_lost(saved: SavedRun) -> None:
    attempt = saved.last.entry
    if plugin := next(iter(saved.notes), None):
        hint = f"run `taskp resume {saved.id}` with that plugin active."
        raise TaskpError(f"only the plugin {plugin} can resume {saved.id}", hint=hint)
    if any(each.get("withheld") for each in [*attempt["arguments"], *attempt["options"].values()]):
        raise TaskpError(
            f"an argument of {saved.id} held a password, so it was not saved",
            hint=f"`taskp run {saved.skill} --from STEP` starts a new run at any step.",
        )


def _with_given(step: Step, done: JSON, given: Mapping[str, JSON]) -> JSON:
    """A capture that the user gives stands in for the saved one, in later resumes too."""
    if step.capture and step.capture in given and not step.secret:
        return done | {"captured": {"text": as_text(given[step.capture])}}
    return done


def _refuse_other_values(
    claim: Claim,
    skill: Skill,
    steps: Sequence[Step],
    kept: Mapping[int, JSON],
    given: Mapping[str, JSON],
) -> None:
    """An input or capture may be mended as long as no finished step has gone by its old value."""
    specs = {spec.name: spec for spec in skill.inputs}
    captured = {steps[index].capture: kept[index].get("captured") for index in sorted(kept)}
    for name, value in given.items():
        old = captured.get(name) or claim.saved.last.entry["inputs"].get(name)
        if not old or old.get("withheld"):
            continue
        users = [index for index in sorted(kept) if _reads(steps[index], name)]
        spec = specs.get(name, Input(name=name, required=False))
        if users and parse_input(claim.workspace, spec, value).text != old["text"]:
            user = label(users[0], kept[users[0]]["title"])
            raise TaskpError(
                f"{user} has finished with another value of {name}",
                hint=f"add `--from {users[0] + 1}` to run it again with the new one.",
            )


def _reads(step: Step, name: str) -> bool:
    """Whether a step names a value, or the variable that carries it."""
    template = step.template
    written = template.text or as_text(template.code)
    return name in template.names or bool(re.search(rf"\b{input_variable(name)}\b", written))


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


def _still_valid(
    workspace: Workspace, skill: Skill, values: Mapping[str, Value]
) -> dict[str, Value]:
    """The saved values of the inputs that the skill still has. One may be a password by now."""
    return {
        spec.name: values[spec.name]._replace(secret=input_type(workspace, spec).secret)
        for spec in skill.inputs
        if spec.name in values
    }


def _after_a_kill(saved: SavedRun, match: Match, count: int) -> Iterator[tuple[str, str, str]]:
    if saved.status != "killed":
        return
    from taskp_history.orphans import has_rebooted_since

    for old in saved.last.under_way:
        if (new := match.moved.get(old)) is not None and new not in match.left_out:
            onward = f", and `--from {new + 2}` takes it as done" if new + 1 < count else ""
            yield (
                f"{saved.last.label(old)} was under way when taskp was killed, and may have done"
                " some or all of its work",
                "Run it again?",
                f"--yes runs it again{onward}.",
            )
    if has_rebooted_since(saved.last_written):
        yield (
            "the machine has restarted, so the last steps that ran may be missing from the record",
            "Go on from the last one recorded?",
            "--yes goes on from the last one recorded.",
        )


def _offers(
    kept: Mapping[int, JSON], repeats: Repeats, env: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    if not repeats.offered:
        return
    names = " and ".join(label(index, kept[index]["title"]) for index in sorted(repeats.offered))
    lost = [*repeats.variables, *repeats.captures]
    replaced = {name for done in kept.values() for name in done.get("replaced", ())}
    ways = [
        *(f"export {name}=..." for name in repeats.variables if name not in env),
        *(f"--use-env {name}" for name in repeats.variables if name in replaced),
        *(f"--set {name}=..." for name in repeats.captures),
    ]
    if lost:
        why = f"{', '.join(lost)} from {names} {'were' if len(lost) > 1 else 'was'} not saved"
    else:
        why = f"a secret step runs again, and would undo what {names} set"
    supply = f"supply {'them' if len(lost) > 1 else 'it'} ({', '.join(ways)}), or " if ways else ""
    yield why, f"Run {names} again?", f"{supply}pass --yes to run {names} again."


def _agree(frontend: Frontend, asked: Request, why: str, question: str, hint: str) -> JSON:
    if not (asked.yes or frontend.approve(Approval("resume", question, f"{why}."))):
        raise RefusedError(why, hint=hint)
    about = {"kind": "resume", "title": question, "detail": why}
    return {"type": "approval", "granted": True, "by": "yes" if asked.yes else "user"} | about


def _result(step: Step, done: JSON) -> StepResult:
    captured = done.get("captured", {})
    return StepResult(
        index=done["step"],
        title=done["title"],
        id=step.id,
        status=done["status"],
        exit_code=done.get("exit_code"),
        duration_ms=done["duration_ms"],
        attempts=done.get("attempts", 0),
        error=TaskpError(done["error"]) if "error" in done else None,
        captured=None if captured.get("withheld") else captured.get("text"),
        exported=done.get("exported", ()),
    )
