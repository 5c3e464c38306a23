"""Undoing a recorded run: for `taskp runs undo`, and for the children of a run that failed."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from taskp import (
    JSON,
    ChildFrontend,
    Request,
    Run,
    Skill,
    TaskpError,
    Workspace,
    events,
    plan_skill,
)
from taskp.shell import Variable
from taskp_history import FAMILY, RECORDER, RESUMED
from taskp_history.checks import check_environment, listed
from taskp_history.family import HOOK_SLOT, NEEDS_SLOT, series
from taskp_history.fingerprints import text_fingerprint
from taskp_history.locking import Claim, lock_record
from taskp_history.matching import match_steps
from taskp_history.provenance import provenance
from taskp_history.questions import Questions
from taskp_history.reader import SavedRun, label, read_run, read_summary
from taskp_history.requests import given_values, offer_repeats, recorded_request, restored_request
from taskp_history.restore import Restorer
from taskp_history.store import Location, children
from taskp_history.usage import TARGET_VARIABLES


def as_it_was(claim: Claim, env: Mapping[str, str]) -> Claim:
    """The claim in the environment that its run had, so that an undo acts on the same system."""
    if start := claim.resumed.checkpoint.start:
        then = {each["name"]: each.get("value") for each in start["environment"]}
        was = dict.fromkeys(set(TARGET_VARIABLES) - then.keys()) | {
            name: text for name, text in then.items() if text is not None
        }
        for name in claim.resumed.questions.use_env:
            was.pop(name, None)
        env = {name: text for name, text in {**env, **was}.items() if text is not None}
    return claim._replace(workspace=claim.workspace.at(claim.workspace.cwd, env))


def undo_request(claim: Claim, asked: Request) -> Request:
    """The request that undoes what is left of the claimed run."""
    saved, resumed, attempt = claim.saved, claim.resumed, claim.saved.last
    request = recorded_request(claim, asked)
    assert isinstance(request.skill, Skill)
    steps = plan_skill(claim.workspace, request.skill)
    match = match_steps(attempt, steps, None)
    if match.edit:
        why = f"{match.edit.what}, so an undo may no longer fit what was done"
        resumed.questions.require(
            "edited", why, "Undo with the skill's current steps?", does="undoes it"
        )
    kept = {
        match.moved[old]: done | {"step": match.moved[old], "title": attempt.plan[old]["title"]}
        for old, done in sorted(attempt.started().items())
        if old in match.moved
    }
    commits = [at for at, done in kept.items() if steps[at].commit and done["status"] == "success"]
    pending = [
        at
        for at, done in kept.items()
        if at >= max(commits, default=0)
        and not done.get("committed")
        and (undo := steps[at].undo)
        and (done["status"] == "success" or undo.always)
    ]
    for at in (
        at for at, done in kept.items() if steps[at].commit and done["status"] == "cancelled"
    ):
        why = f"{label(at, kept[at]['title'])} was cut off, and may have committed"
        resumed.questions.require(
            "interrupted", why, "Undo the steps above it?", does="undoes them"
        )
    given = given_values(request.skill, steps, request)
    restorer = Restorer(
        claim.workspace, steps, resumed.checkpoint, given=given, use_env=resumed.questions.use_env
    )
    slots = {new: attempt.slots[old] for old, new in match.moved.items() if old in attempt.slots}
    used = {series(slot) for slot, _ in _parts(claim.workspace, saved.id)}
    restorer.for_undo(kept, pending, [at for at, slot in slots.items() if series(slot) in used])
    undos = [steps[at] for at in pending]
    restored = [change.name for each in restorer.finished for change in each.changes]
    check_environment(
        resumed.questions, claim.workspace, resumed.checkpoint, saved, undos, undos, restored
    )
    offer_repeats(resumed.questions, steps, kept, restorer.repeats)
    resumed.notice = f"Undoing {saved.skill} ({saved.id})"
    resumed.recorded, resumed.repeats = list(kept.values()), restorer.repeats
    resumed.positions = {new: old for old, new in match.moved.items()}
    resumed.slots = slots
    request = restored_request(claim, request, steps, restorer)
    assert request.progress
    start = resumed.checkpoint.start
    entries = start["variables"] if start else ()
    variables = [restorer.variable(each) for each in entries]
    if pending or used:
        secrets = {each["name"] for each in entries if "withheld" in each}.difference(restored)
        _check_start(claim, [each for each in variables if each.name in secrets])
    return replace(
        request,
        undo="only",
        confirm_steps=False,
        only=[str(index + 1) for index in restorer.repeats],
        progress=replace(request.progress, variables=variables),
    )


def _check_start(claim: Claim, secrets: Sequence[Variable]) -> None:
    """Needs and hooks do not run for an undo, so what they set must come from the checkpoint."""
    questions, events = claim.resumed.questions, claim.saved.last.events
    if not claim.resumed.checkpoint.start and any(each["type"] == "checkpoint" for each in events):
        why = "the checkpoint is gone, and with it the variables of needs, hooks and your shell"
        questions.require("values", why, "Undo with your environment?", does="undoes it anyway")
    latest = {each.name: each for each in secrets}
    if lost := [n for n, each in latest.items() if each.kind == "unavailable" and each.exported]:
        flags = " ".join(f"--use-env {name}" for name in lost)
        questions.require(
            "values",
            f"the undo would run without {listed(lost)}, since a secret is never saved",
            "Undo without it?",
            does="undoes it anyway",
            otherwise=f"to supply it, export it and pass {flags}",
        )


def has_undo(workspace: Workspace, saved: SavedRun) -> bool:
    """Whether the record shows a step to undo, a commit, or a child that has either."""
    for index, done in saved.last.started().items():
        step, is_done = saved.last.plan[index], done["status"] == "success"
        if step.get("undo") or (is_done and step.get("commit")):
            return True
    return any(has_undo(workspace, read_run(each)) for _, each in _parts(workspace, saved.id))


def undo_children(run: Run, step: int) -> bool:
    """Undo the runs that a step started, last first. Returns whether one had committed."""
    family = run.state[FAMILY]
    if step not in family.slots:
        return False
    if family.by_slot is None:
        family.by_slot = {}
        for slot, location in _parts(run.workspace, run.id):
            family.by_slot.setdefault(series(slot), []).append(location)

    def note() -> None:
        if recorder := run.state.get(RECORDER):
            recorder.note_undone_children(step)

    started = [each for key in family.tries(step) for each in family.by_slot.get(key, ())]
    return any(_undo_child(run, step, each, note) for each in reversed(started))


def undo_rows(claim: Claim, undo: Callable[[Location], object]) -> bool:
    """Undo a run that consists of its children, as a batch does. Whether one had committed."""
    journal = claim.resumed.take_journal()
    journal.drop_partial_line()
    started, ending = time.time_ns() // 1_000_000, {"status": "failed", "exit_code": 1}
    journal.append({"type": "undoing", "at": started} | provenance(claim.workspace))
    try:
        committed = [undo(row) for _, row in reversed(_parts(claim.workspace, claim.saved.id))]
        ending = {"status": "undone", "exit_code": 0}
        return any(committed)
    finally:
        now = time.time_ns() // 1_000_000
        cost = {"duration_ms": now - started, "error": None, "at": now}
        journal.append({"type": "end"} | ending | cost)


class _UndoFrontend(ChildFrontend):
    """Shows a child's undo as a part of its parent's, and tells the parent when one starts."""

    def __init__(self, run: Run, on_undo: Callable[[], None]) -> None:
        super().__init__(run.frontend)
        self._run, self._on_undo = run, on_undo

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.UndoStarted):
            self._on_undo()
        if isinstance(event, events.Output):
            self.parent.show(event._replace(stream="stderr"))
        else:
            super().show(event)


def _undo_child(run: Run, step: int, location: Location, on_undo: Callable[[], None]) -> bool:
    # A run in a temporary directory, with nothing to undo, must not hold up its parent's undo.
    is_gone = not os.path.isdir(read_summary(location).cwd)
    if is_gone and not has_undo(run.workspace, read_run(location)):
        return False
    with lock_record(run.workspace, location) as claim:
        saved = claim.saved
        if saved.last.undone:
            on_undo()
        if not has_undo(run.workspace, saved):
            if _has_undone_part(run.workspace, saved.id):
                on_undo()
            return False
        if run.request.undo != "only":
            if saved.last.entry["no_undo"]:
                return False
            if "partly" in saved.last.undone.values():
                raise TaskpError(f"the undo of {saved.skill} ({saved.id}) has failed")
        if saved.notes:
            return undo_rows(claim, lambda row: _undo_child(run, step, row, on_undo))
        above = run.state.get(RESUMED)
        claim.resumed.questions = Questions(
            run.workspace,
            run.frontend,
            f"taskp runs undo {run.state[FAMILY].root}",
            yes=run.request.yes,
            accept=above.questions.accept if above else (),
            use_env=above.questions.use_env if above else (),
            is_child=True,
        )
        start = claim.resumed.checkpoint.start or {"values": {}, "variables": ()}
        inputs = {name: each for name, each in start["values"].items() if name in saved.last.inputs}
        exports = {each["name"]: each.get("withheld") for each in start["variables"]}
        claim = as_it_was(claim, _step_environment(run, step) | _known_secrets(run, exports))
        asked = Request(skill=saved.skill, inputs=_known_secrets(run, inputs), yes=run.request.yes)
        frontend = _UndoFrontend(run, on_undo)
        result = run.child(undo_request(claim, asked), workspace=claim.workspace, frontend=frontend)
    if result.error:
        raise result.error
    return result.committed


def _has_undone_part(workspace: Workspace, run_id: str) -> bool:
    return any(
        read_run(each).last.undone or _has_undone_part(workspace, each.id)
        for _, each in _parts(workspace, run_id)
    )


def _step_environment(run: Run, step: int) -> dict[str, str]:
    """About what the child got: the exports as its step left them."""
    so_far = [run.results[at] for at in sorted(run.results) if at <= step]
    env = {**run.workspace.env, **run.env, **run.variables.replay(so_far).exports}
    return {name: text for name, text in env.items() if text is not None}


def _known_secrets(run: Run, wanted: Mapping[str, JSON]) -> dict[str, str]:
    """A child's secrets, by their fingerprints. They were not saved, but its parent knows them."""
    texts = [*run.secrets.known, *(value.text for value in run.values.values())]
    texts += [variable.value for variable in run.variables]
    found: dict[str, set[str]] = {}
    for text in texts if wanted else ():
        found.setdefault(text_fingerprint(run.workspace, text), set()).add(text)
    return {
        name: min(found[each]) for name, each in wanted.items() if len(found.get(each, ())) == 1
    }


def _parts(workspace: Workspace, run_id: str) -> list[tuple[str, Location]]:
    """The children that steps started, oldest first, each with its slot."""
    found = ((read_summary(each).header.get("slot"), each) for each in children(workspace, run_id))
    return [(slot, each) for slot, each in found if slot not in (None, NEEDS_SLOT, HOOK_SLOT)]
