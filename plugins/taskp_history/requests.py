"""What a resume and an undo both take from a record for their request."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from taskp import (
    JSON,
    Request,
    Skill,
    Step,
    TaskpError,
    Value,
    input_type,
    match_name,
    variable_names,
)
from taskp_history import checks
from taskp_history.locking import Claim
from taskp_history.lookup import find_again
from taskp_history.questions import Questions
from taskp_history.reader import label
from taskp_history.restore import Repeat, Restorer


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
    # A further turn that fails is no reason to reverse the work of a run that has succeeded.
    succeeded = any(each.ending == "success" for each in saved.attempts)
    return replace(
        asked,
        undo="never" if succeeded and claim.resumed.message is not None else asked.undo,
        skill=find_again(claim.workspace, saved.skill, saved.path, mode, running=running),
        arguments=[word["text"] for word in attempt["arguments"]],
        options=options | dict(asked.options),
        confirm_steps=asked.confirm_steps or attempt["confirm_steps"],
        jobs=asked.jobs or attempt.get("jobs"),
    )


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
