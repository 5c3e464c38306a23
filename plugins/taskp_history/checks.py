"""What has happened since a run stopped that could make its resume differ from an unbroken run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import closing

from taskp import JSON, Skill, Step, TaskpError, Workspace
from taskp_history.checkpoint import SavedCheckpoint
from taskp_history.family import stdin_identity
from taskp_history.fingerprints import text_fingerprint
from taskp_history.matching import Match
from taskp_history.provenance import head_commit
from taskp_history.questions import Questions
from taskp_history.reader import SavedRun, label, read_summary
from taskp_history.store import each_location
from taskp_history.usage import (
    TARGET_VARIABLES,
    environment_names,
    has_failure_hook,
    only_starts_runs,
    reads_stdin,
)


def listed(labels: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`; of a long list, its start."""
    *first, last = labels
    if len(first) > 5:
        first, last = first[:5], f"{len(first) - 4} more"
    return f"{', '.join(first)} and {last}" if first else last


def check_superseded(questions: Questions, saved: SavedRun) -> None:
    """Resuming an old release after a newer one has shipped would put the old over the new."""
    for location in each_location([saved.location.folder]):
        if location.name <= saved.location.name or location.parent_id == saved.id:
            continue
        try:
            later = read_summary(location)
        except TaskpError:
            continue
        is_same = (later.skill, later.path, later.status) == (saved.skill, saved.path, "success")
        if is_same and later.header["session_id"] != saved.header["session_id"]:
            why = f"{saved.skill} has succeeded since, as {later.id}, which this may overwrite"
            return questions.require("superseded", why, "Resume the older run?")
    return None


def check_commit(questions: Questions, workspace: Workspace, saved: SavedRun) -> None:
    """Finished steps tested or built the commit that was checked out then."""
    ends = (entry.get("commit") for entry in saved.last.events if entry["type"] == "end")
    then = next(ends, None) or saved.last.entry.get("commit")
    if then and (now := head_commit(workspace)) != then:
        why = f"HEAD has moved from {then[:12]} to {(now or 'no commit')[:12]} since steps finished"
        otherwise = "" if questions.is_child else "`--from 1` starts over"
        questions.require("commit", why, "Continue at the new commit?", otherwise=otherwise)


def check_stdin(questions: Questions, saved: SavedRun, steps: Sequence[Step], match: Match) -> None:
    """A step that expects piped data would succeed on none."""
    ends = (entry.get("stdin") for entry in saved.last.events if entry["type"] == "end")
    piped = next(ends, None)
    if not piped or (piped["step"] is not None and match.moved.get(piped["step"]) in match.kept):
        return
    over = {*match.kept, *match.left_out}
    if not any(reads_stdin(step) for at, step in enumerate(steps) if at not in over):
        return
    if questions.frontend.stdin and stdin_identity():
        from taskp.process import StdinMark

        with closing(StdinMark()) as mark:
            if not mark.is_used_up():
                return
    questions.require(
        "no-stdin",
        "the run was given stdin that its remaining steps may read, and this resume has none",
        "Continue without it?",
        does="continues without it",
        otherwise="or give the resume the input that those steps need",
    )


def check_environment(
    questions: Questions,
    workspace: Workspace,
    checkpoint: SavedCheckpoint,
    saved: SavedRun,
    finished: Sequence[Step],
    remaining: Sequence[Step],
    overridden: Iterable[str] = (),
) -> None:
    """The remaining steps must not act on another system than the finished ones did."""
    entries = (entry for attempt in saved.attempts for entry in attempt.events)
    if checkpoint.start is None and (
        saved.header["version"] == 1
        or not finished
        or any(entry["type"] == "checkpoint" for entry in entries)
    ):
        return  # What it was is not known.
    then, env = checkpoint.environment(workspace), workspace.env
    used = environment_names(finished).union(TARGET_VARIABLES if finished else ())
    names = environment_names(remaining).union(TARGET_VARIABLES)
    differing = [
        name
        for name in sorted(names.difference(overridden, questions.use_env))
        if name in then or name in used
        if then.get(name) != (text_fingerprint(workspace, env[name]) if name in env else None)
    ]
    if differing:
        it = "them" if differing[1:] else "it"
        flags = " ".join(f"--use-env {name}" for name in differing)
        questions.require(
            None,
            f"the environment has changed since the run started: {listed(differing)}",
            "Continue in this environment?",
            otherwise=f"set {it} as before, or take {it} as now with `{questions.command} {flags}`",
        )


def check_interruption(
    questions: Questions, saved: SavedRun, steps: Sequence[Step], match: Match
) -> None:
    """A step that was cut off may have done any part of its work."""
    attempt = saved.last
    cancelled = [
        old
        for old, done in attempt.finished.items()
        if done["status"] == "cancelled" and done.get("attempts")
    ]
    killed = list(attempt.under_way)
    if saved.status == "killed" and not killed and saved.attempts[1:] and not attempt.ending:
        # A full disk may have kept the start of the next step out of the record.
        started = (at for at, step in enumerate(attempt.plan) if not step.get("left_out"))
        killed = [at for at in started if at not in attempt.finished][:1]
    for olds, when in ((killed, "killed"), (cancelled, "interrupted")):
        # A listed app is a run of its own, which knows where it was.
        cut = {
            old: new
            for old in olds
            if (new := match.moved.get(old)) is not None and new not in match.left_out
            if old not in attempt.undone and steps[new].kind != "app"
        }
        if cut:
            after = max(cut.values()) + 2
            can_skip = after <= len(steps) and not questions.is_child
            questions.require(
                "interrupted",
                f"{listed(map(attempt.label, cut))} was running when taskp was {when}, and may"
                " have done some or all of its work",
                "Run it again?",
                does="runs it again",
                otherwise=f"`--from {after}` takes it as done" if can_skip else "",
                by_yes=when == "killed",
            )


def check_restart(questions: Questions, saved: SavedRun) -> None:
    """Only steps that took real time are flushed to the disk."""
    if saved.status != "killed":
        return
    from taskp_history.orphans import has_rebooted_since

    if has_rebooted_since(saved.last_written):
        why = "the machine has restarted, so the last quick steps may be missing from the record"
        questions.require("interrupted", why, "Continue from the last one recorded?", by_yes=True)


def check_undo(questions: Questions, saved: SavedRun, steps: Sequence[Step], match: Match) -> None:
    """A resume starts at the first undone step, and so runs every step below it again."""
    attempt = saved.last
    if not attempt.undone:
        return
    for old in (old for old, how in attempt.undone.items() if how == "partly"):
        questions.require(
            "interrupted",
            f"the undo of {attempt.label(old)} did not finish, so it may be partly undone",
            "Run the step again?",
            does="runs the step again",
            otherwise="`taskp runs undo` tries the undo again",
        )
    repeated = [
        old
        for old, done in sorted(attempt.finished.items())
        if old >= min(attempt.undone) and done["status"] == "success"
        if (new := match.moved.get(old)) is not None and not steps[new].secret
        if old not in attempt.undone
        or (attempt.undone[old] == "children" and not only_starts_runs(steps[new]))
    ]
    if repeated:
        names = listed(map(attempt.label, repeated))
        why = f"{names} finished and was not undone, and would run again"
        questions.require("repeat", why, "Run it again?", does="runs it again")


def check_failure_hook(questions: Questions, saved: SavedRun, skill: Skill, done: JSON) -> None:
    """`done` is the first finished step that the resume would skip."""
    attempt = saved.last
    is_version_1 = "host" not in attempt.entry  # It did not record hooks.
    if "on_failure" in attempt.hooks or (is_version_1 and has_failure_hook(skill)):
        first = label(done["step"], done["title"])
        questions.require(
            "on-failure",
            f"the on_failure hook has run, and may have undone finished steps such as {first}",
            "Is their work still in place?",
            does="keeps them",
            start=done["step"],
        )
