"""`taskp resume` for a batch: the rows that did not succeed, from the file as it is now."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from taskp import (
    JSON,
    Approval,
    Frontend,
    RefusedError,
    Request,
    Skill,
    TaskpError,
    Value,
    Workspace,
    match_name,
    plan_skill,
)
from taskp.cli import say
from taskp_batch import NAME
from taskp_batch.batch import BatchSpec
from taskp_batch.command import find_pool, run_batch
from taskp_batch.ledger import UNDER_WAY, VERSION, Entries, last_attempt, load_rows, renumber
from taskp_batch.reader import STDIN, read_rows, secret_inputs
from taskp_batch.rows import Rows, counted
from taskp_history import find_again

if TYPE_CHECKING:
    from taskp_history.locking import Claim

LISTED_ROWS = 20


def resume(claim: Claim, flags: Mapping[str, JSON]) -> int:
    """Go on with the claimed batch, and return the exit code."""
    workspace, notes = claim.workspace, claim.saved.notes[NAME]
    header, entries = last_attempt(notes)
    _refuse(claim.saved.id, header, flags)
    skill = _skill_to_resume(workspace, header, running=not flags["dry_run"])
    secret = secret_inputs(workspace, skill)
    names = [spec.name for spec in skill.inputs]
    given = {match_name(name, names) or name: value for name, value in flags["inputs"].items()}
    request = Request(
        skill=skill,
        **header["request"]
        | {name: flags[name] for name in ("yes", "force", "dry_run")}
        | {"inputs": header["request"]["inputs"] | given}
        | {"confirm_steps": header["request"]["confirm_steps"] or flags["step"]},
    )
    values = {
        name: Value(text, data, name in secret)
        for name, (text, data) in header["values"].items()
        if name in names and name not in given
    }
    with closing(_rows_again(workspace, skill, header, notes)) as rows:
        known = renumber(entries, rows, secret)

        def settle(console: Frontend) -> BatchSpec:
            skipped = _choose(rows, known, request, console)
            if not flags["quiet"]:
                left = f"{len(rows) - len(skipped):,} of {counted(len(rows))}"
                say(f"Resuming {skill.ref} with {left} of {rows.name}, in {workspace.cwd}", "dim")
            return BatchSpec(
                skill=skill,
                request=request,
                rows=rows,
                pool=find_pool(workspace, header["pool"]),
                jobs=header["jobs"],
                progress=replace(claim.progress, values=values),
                known=known,
                skipped=skipped,
                rows_are_saved=header["rows_are_saved"],
            )

        console = {name: flags[name] for name in ("json", "no_input", "verbose", "quiet")}
        return run_batch(workspace, console, settle)


def _refuse(run_id: str, header: JSON, flags: Mapping[str, JSON]) -> None:
    if header is None:
        raise TaskpError(f"{run_id} ended before its first row", hint="run the batch anew.")
    if header["version"] > VERSION:
        raise TaskpError(f"a later taskp started {run_id}", hint="upgrade taskp to resume it.")
    for flag, given in (("--from", flags["start_at"]), ("--use-env", flags["use_env"])):
        if given:
            hint = "each row that did not succeed starts over."
            raise TaskpError(f"{run_id} is a batch, so {flag} does not apply", hint=hint)
    if header["request"] is None:
        hint = "run the batch anew, with the rows that are left."
        raise TaskpError(f"an argument of {run_id} held a password, so it was not saved", hint=hint)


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
    hint = "the rows held passwords, so they were not saved. Pipe them into `taskp resume`."
    if os.isatty(0):
        raise TaskpError("the rows are not on stdin", hint=hint)
    try:
        return read_rows(workspace, skill, STDIN)
    except TaskpError as error:
        raise TaskpError(error.message, place=error.place, hint=error.hint or hint) from None


def _choose(rows: Rows, known: Entries, request: Request, console: Frontend) -> set[int]:
    """The rows to pass over. None that may have done its work runs again unasked."""

    def agrees(why: str, question: str) -> bool:
        if request.yes or request.dry_run:
            say(f"warning: {why}", "yellow")
            return True
        return bool(console.approve(Approval("resume", question, f"{why}.")))

    new = [number for number in range(1, len(rows) + 1) if number not in known]
    if new and (gone := sum(number < 0 for number in known)):
        why = (
            f"{rows.name} has lost {counted(gone)} that already ran; if that was an edit, the"
            f" same work would be done again among {_listed(new)}"
        )
        if not agrees(why, "Go on?"):
            raise RefusedError(why, hint="undo the edit, or pass --yes to run them.")
    done = {n for n, entry in known.items() if n > 0 and entry.state == "success"}
    if doubtful := sorted(n for n, entry in known.items() if n > 0 and entry.state == UNDER_WAY):
        why = f"{_listed(doubtful)} began and never reported back, so the work may have been done"
        if not agrees(why, "Run again?"):
            say(f"warning: {why}. `taskp resume --yes` runs it again.", "yellow")
            return done.union(doubtful)
    return done


def _listed(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - LISTED_ROWS:,} more" if len(numbers) > LISTED_ROWS else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:LISTED_ROWS]))}{more}"
