"""Resuming a batch: the rows that did not succeed, from the file as it is now."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from taskp import (
    JSON,
    Frontend,
    RefusedError,
    Request,
    Skill,
    TaskpError,
    Value,
    Workspace,
    match_name,
    parse_input,
    plan_skill,
    step_index,
)
from taskp.cli import say
from taskp_batch import NAME
from taskp_batch.batch import BatchSpec
from taskp_batch.command import find_pool, run_batch
from taskp_batch.ledger import UNDER_WAY, VERSION, Entries, last_attempt, load_rows, renumber
from taskp_batch.reader import STDIN, read_rows, secret_inputs
from taskp_batch.rows import Rows, counted
from taskp_history import find_again
from taskp_history.takeover import (
    Claim,
    Questions,
    check_commit,
    check_environment,
    check_superseded,
    children,
    summaries,
)

LISTED_ROWS = 20


def resume(claim: Claim, flags: Mapping[str, JSON]) -> int:
    """Continue the claimed batch for `taskp resume`, and return the exit code."""
    workspace, notes = claim.workspace, claim.saved.notes[NAME]
    header, _ = last_attempt(notes)
    _refuse(claim.saved.id, header, flags)
    skill = _skill_to_resume(workspace, header, running=not flags["dry_run"])
    if flags["start_at"]:
        step_index(plan_skill(workspace, skill), flags["start_at"])
        claim.resumed.children_start_at = flags["start_at"]
    secret = secret_inputs(workspace, skill)
    names = [spec.name for spec in skill.inputs]
    given = {match_name(name, names) or name: value for name, value in flags["inputs"].items()}
    recorded = header["request"]
    request = Request(
        skill=skill,
        undo="never" if flags["no_undo"] else "on_failure",
        **recorded
        | {name: flags[name] for name in ("yes", "yes_to", "force", "dry_run")}
        | {"inputs": recorded["inputs"] | given, "options": recorded["options"] | flags["options"]}
        | {"confirm_steps": recorded["confirm_steps"] or flags["step"]},
    )
    values = {
        name: Value(text, data, name in secret)
        for name, (text, data) in header["values"].items()
        if name in names and name not in given
    }
    with closing(_rows_again(workspace, skill, header, notes)) as rows:
        batch_spec = BatchSpec(
            skill=skill,
            request=request,
            rows=rows,
            pool=find_pool(workspace, header["pool"]),
            jobs=flags["jobs"] or header["jobs"],
            max_failures=flags["max_failures"] or header.get("max_failures"),
            progress=replace(claim.progress, values=values),
            rows_are_saved=header["rows_are_saved"],
        )

        def settle(console: Frontend) -> BatchSpec:
            claim.resumed.questions.frontend = console
            check_superseded(claim.resumed.questions, claim.saved)
            return continued(claim, batch_spec, quiet=flags["quiet"])

        console = {name: flags[name] for name in ("json", "no_input", "verbose", "quiet")}
        return run_batch(workspace, console, settle)


def continued(claim: Claim, batch_spec: BatchSpec, *, quiet: bool) -> BatchSpec:
    """`batch_spec` with what the record says of its rows. Asks about what differs, or raises."""
    saved, workspace, questions = claim.saved, claim.workspace, claim.resumed.questions
    skill, rows = batch_spec.skill, batch_spec.rows
    header, entries = last_attempt(saved.notes.get(NAME, ()))
    if any(entry["type"] == "undoing" for entry in saved.last.events):
        runs = summaries(workspace, children(workspace, saved.id))
        undone = {run.id for run in runs if run.status != "success"}
        entries |= {n: e._replace(state="undone") for n, e in entries.items() if e.run_id in undone}
    if entries and saved.status != "success":
        steps = plan_skill(workspace, skill)
        check_commit(questions, workspace, saved)
        check_environment(questions, workspace, claim.resumed.checkpoint, saved, steps, steps)
    if any(entry.state == "success" for entry in entries.values()):
        _check_shared_values(claim, header, batch_spec.request)
    known, doubtful = renumber(workspace, entries, rows, secret_inputs(workspace, skill))
    done, waiting = _choose(rows, known, doubtful, questions)
    if batch_spec.pool.remote:  # A local row has a record of its own, and asks for itself.
        waiting |= _interrupted(known, questions)
    if not quiet:
        left = f"{len(rows) - len(done) - len(waiting):,} of {counted(len(rows))}"
        say(f"Resuming {skill.ref} with {left} of {rows.name}, in {workspace.cwd}", "dim")
    # The step that runs a batch may capture its lines. A row that has succeeded gives its line
    # again, from its own record, without running.
    if questions.is_child and not batch_spec.pool.remote:
        recorded = {each.id for each in children(workspace, saved.id)}
        done = {number for number in done if known[number].run_id not in recorded}
    return replace(batch_spec, known=known, skipped=done | waiting)


def _check_shared_values(claim: Claim, header: JSON, request: Request) -> None:
    assert isinstance(request.skill, Skill)
    specs = {spec.name: spec for spec in request.skill.inputs}
    for typed, given in request.inputs.items():
        name = match_name(typed, specs) or ""
        if name in header["values"]:
            text = parse_input(claim.workspace, specs[name], given).text
            if text != header["values"][name][0]:
                why = f"rows have succeeded with another value of {name}"
                claim.resumed.questions.require("inputs", why, "Continue with the new value?")


def _refuse(run_id: str, header: JSON, flags: Mapping[str, JSON]) -> None:
    if header is None:
        raise TaskpError(f"{run_id} ended before its first row", hint="run the batch again.")
    if header["version"] > VERSION:
        raise TaskpError(
            f"a newer version of taskp started {run_id}", hint="upgrade taskp to resume it."
        )
    if flags["message"] is not None:
        raise TaskpError(f"{run_id} is a batch, so --message does not apply")
    if header["request"] is None:
        hint = "run the batch again, with the rows that are left."
        raise TaskpError(
            f"an argument of {run_id} contained a password, so it was not saved", hint=hint
        )


def _skill_to_resume(workspace: Workspace, header: JSON, *, running: bool) -> Skill:
    skill = find_again(
        workspace, header["skill"], header["path"], header.get("mode"), running=running
    )
    plan_skill(workspace, skill)
    # A default, or nothing, must not silently take the place of a password that was not saved.
    inputs = [
        replace(spec, required=True, default=None) if spec.name in header["withheld"] else spec
        for spec in skill.inputs
    ]
    return replace(skill, inputs=inputs)


def _rows_again(workspace: Workspace, skill: Skill, header: JSON, notes: Sequence[JSON]) -> Rows:
    if header["rows_are_saved"]:
        rows = Rows(header["name"], None, quotable=False)
        rows.columns.update(header["columns"])
        load_rows(notes, rows)
        return rows
    if header["file"]:
        return read_rows(workspace, skill, header["file"])
    hint = "the rows contained passwords, so they were not saved. Pipe them into `taskp resume`."
    if os.isatty(0):
        raise TaskpError("the rows are not on stdin", hint=hint)
    try:
        return read_rows(workspace, skill, STDIN)
    except TaskpError as error:
        raise TaskpError(error.message, place=error.place, hint=error.hint or hint) from None


def _choose(
    rows: Rows, known: Entries, doubtful: Sequence[int], questions: Questions
) -> tuple[set[int], set[int]]:
    """The rows that are done, and those that wait. None that may be done runs again unasked."""
    new = [number for number in range(1, len(rows) + 1) if number not in known]
    if new and (gone := sum(number < 0 for number in known)):
        why = (
            f"{rows.name} has lost {counted(gone)} that already ran; if that was an edit, the"
            f" same work would be done again among {_listed(new)}"
        )
        hint = "undo the edit, or pass --yes to run them"
        questions.require(None, why, "Continue?", otherwise=hint, by_yes=True)
    if doubtful:
        why = f"{_listed(doubtful)} may have succeeded, since {rows.name} has lost an equal row"
        questions.require("repeat", why, "Run it?", does="runs it")
    done = {n for n, entry in known.items() if n > 0 and entry.state == "success"}
    lost = _in_state(known, UNDER_WAY)
    what = "started but never reported, so the work may have been done"
    return done, _unapproved(lost, what, questions, by_yes=True)


def _interrupted(known: Entries, questions: Questions) -> set[int]:
    """The remote rows that a signal cut off, unless they may run again."""
    what = "started but did not end, so any part of the work may have been done"
    return _unapproved(_in_state(known, "cancelled"), what, questions, by_yes=False)


def _in_state(known: Entries, state: str) -> list[int]:
    return sorted(number for number, entry in known.items() if number > 0 and entry.state == state)


def _unapproved(rows: Sequence[int], what: str, questions: Questions, *, by_yes: bool) -> set[int]:
    if not rows:
        return set()
    why = f"{_listed(rows)} {what}"
    try:
        questions.require("interrupted", why, "Run again?", does="runs it again", by_yes=by_yes)
    except RefusedError as refusal:
        say(f"warning: {why}. {refusal.hint}", "yellow")
        return set(rows)
    return set()


def _listed(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - LISTED_ROWS:,} more" if len(numbers) > LISTED_ROWS else ""
    return (
        f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:LISTED_ROWS]))}{more}"
    )
