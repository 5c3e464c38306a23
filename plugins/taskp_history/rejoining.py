"""Continuing a child's earlier attempt."""

from __future__ import annotations

from dataclasses import replace

from taskp import JSON, Frontend, RefusedError, Request, Skill, TaskpError, Workspace
from taskp_history.checks import listed
from taskp_history.fingerprints import text_fingerprint
from taskp_history.locking import Claim
from taskp_history.questions import Questions
from taskp_history.reader import label, read_run
from taskp_history.restore import restored_variable
from taskp_history.resume import continue_request
from taskp_history.store import Location
from taskp_history.usage import hook_scripts


def earlier_claim(
    workspace: Workspace, location: Location, data: JSON, frontend: Frontend, request: Request
) -> Claim:
    """A child's record, with the flags of the resume that its parent passed on in `data`."""
    try:
        saved = read_run(location)
    except TaskpError as error:
        # Not a failure of the parent's step, which would have the parent undone.
        raise RefusedError(error.message, place=error.place, hint=error.hint) from None
    if saved.status == "running":
        raise RefusedError(f"{saved.id} ({saved.skill}) is running in another process")
    claim, flags = Claim.of(workspace, saved), data["resumed"]
    claim.resumed.questions = Questions(
        workspace,
        frontend,
        flags["command"],
        yes=request.yes,
        accept=flags["accept"],
        use_env=flags["use_env"],
        dry_run=request.dry_run,
        is_child=True,
    )
    return claim


def rejoin(
    claim: Claim, request: Request, flags: JSON, *, is_need: bool, has_stdin: bool
) -> Request:
    """`request` with the progress of the record. Raises RefusedError if that needs an answer."""
    saved, resumed = claim.saved, claim.resumed
    has_succeeded = saved.status == "success"
    start_at = None if has_succeeded or is_need else flags["start_at"]
    if has_succeeded and not is_need and _has_new_environment(claim):
        start_at = "1"
    has_succeeded = has_succeeded and not start_at
    request = continue_request(claim, request, start_at, restore_only=has_succeeded and not is_need)
    assert request.progress and isinstance(request.skill, Skill)
    _check_stdin(claim, has_stdin=has_stdin)
    if is_need or request.parent_step is not None or not saved.header["inner"]:
        _restore_output(claim)
    start = resumed.checkpoint.start
    variables = start["variables"] if start else ()
    is_lost = any("withheld" in each for each in variables) if start else _had_checkpoint(claim)
    # If what its `before` hooks exported was not saved, they must run again.
    if not has_succeeded or (is_need and is_lost and hook_scripts(request.skill)):
        return request
    resumed.notice = f"{saved.skill} has already succeeded, as {saved.id}"
    restored = [restored_variable(each) for each in variables]
    progress = replace(request.progress, succeeded=True, variables=restored)
    return replace(request, progress=progress)


def _had_checkpoint(claim: Claim) -> bool:
    return any(entry["type"] == "checkpoint" for entry in claim.saved.last.events)


def _has_new_environment(claim: Claim) -> bool:
    """With `--use-env`, a child that succeeded with another value is not the one asked for now."""
    workspace, resumed = claim.workspace, claim.resumed
    then = resumed.checkpoint.environment(workspace)
    return any(
        then[name] != text_fingerprint(workspace, workspace.env.get(name, ""))
        for name in resumed.questions.use_env & then.keys()
    )


def _check_stdin(claim: Claim, *, has_stdin: bool) -> None:
    """Finished steps must have read what they would read now. The others get the rest."""
    resumed = claim.resumed
    for done in resumed.kept:
        if (entry := done.get("stdin")) is None or done["step"] in resumed.repeats:
            continue
        from taskp_history.stdin import take_again

        if entry and has_stdin and take_again(claim.workspace, entry):
            continue
        step = f"{label(done['step'], done['title'])} of {claim.saved.skill}"
        what = "other stdin than it gets now" if entry else "piped stdin that cannot be compared"
        resumed.questions.require(
            "inputs",
            f"{step} has finished with {what}",
            "Keep the finished step?",
            does="keeps it",
            otherwise="`--from` the step that runs it starts it over",
        )


def _restore_output(claim: Claim) -> None:
    """The parent's step may capture or pipe the child's stdout, and so needs all of it again."""
    resumed = claim.resumed
    printed = [
        done for done in resumed.kept if done.get("printed") and done["step"] not in resumed.repeats
    ]
    texts = {
        done["step"]: resumed.checkpoint.steps.get(done.get("saved"), {}).get("output")
        for done in printed
    }
    resumed.output = {index: text for index, text in texts.items() if text}
    if lost := [label(done["step"], done["title"]) for done in printed if not texts[done["step"]]]:
        resumed.questions.require(
            "output",
            f"the output of {listed(lost)} of {claim.saved.skill} was not saved, so the step that"
            " runs it would get only the rest",
            "Continue without it?",
            does="continues without it",
        )
