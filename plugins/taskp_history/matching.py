"""Matching the steps of a record with those of the skill as it is now, after any edit."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from taskp import JSON, Step
from taskp_history.entries import fingerprint
from taskp_history.reader import Attempt, label


class Edit(NamedTuple):
    """A change among the finished steps."""

    what: str
    position: int
    hint: str
    """`{again}` in it stands for the command that resumes at `position`."""


class Match(NamedTuple):
    """A run's progress, by the positions that its steps have now."""

    kept: dict[int, JSON]
    """The `finish` entry of each step that is over."""
    left_out: set[int]
    """The steps that `--from` or `--only` left out."""
    moved: dict[int, int]
    """The position of each recorded step that is still there, edited or not."""
    edit: Edit | None = None
    """How the finished part of the skill has changed, unless `--from` settles that."""


def match_steps(
    attempt: Attempt, steps: Sequence[Step], start: int | None, committed: Collection[int] = ()
) -> Match:
    """Pair the recorded steps with `steps`. `start` is the step that `--from` names."""
    then, now = [step["fingerprint"] for step in attempt.plan], [fingerprint(s) for s in steps]
    if len(then) == len(now) and _is_unedited_since_version_1(attempt, steps):
        then = now
    moved = dict(_pairs(then, now))
    same = {old: new for old, new in moved.items() if then[old] == now[new]}
    over = _over(attempt)
    if attempt.undone:  # Everything from the first undone step on runs again.
        over = {old: done for old, done in over.items() if old < min(attempt.undone)}
    # What succeeded has had its effect, edited or not. A step without one may start over.
    kept = {
        new: over[old] | {"step": new, "title": attempt.plan[old]["title"]}
        for old, new in moved.items()
        if old in over and (old in same or over[old]["status"] == "success")
    }
    left_out = _left_out(attempt, moved, len(steps))
    if start is None:
        # A fixed or new step may undo the reason for which a later one was skipped.
        edited = min(set(range(len(steps))) - {*same.values(), *kept}, default=len(steps))
        kept = {at: done for at, done in kept.items() if at < edited or done["status"] != "skipped"}
        edits = _changes(attempt, steps, over, moved, same, kept, left_out)
        return Match(kept, left_out, moved, next((Edit(*edit) for edit in edits), None))
    kept = {index: result for index, result in kept.items() if index < start}
    # A commit that `--from` takes as done, or runs again, still protects the steps above it.
    commits = [
        new
        for old, new in moved.items()
        if steps[new].commit and new not in kept and new not in left_out
        if new < start or over.get(old, {}).get("status") == "success"
    ]
    commits += [moved[old] for old in committed if moved.get(old, -1) >= start]
    kept |= {
        at: done | {"committed": True} for at, done in kept.items() if at < max(commits, default=0)
    }
    later = set() if start in left_out else left_out
    return Match(kept, later.union(range(start)).difference(kept), moved)


def _is_unedited_since_version_1(attempt: Attempt, steps: Sequence[Step]) -> bool:
    """Version 1 counted Jinja definitions that a step does not read, so its fingerprints differ."""
    paths = {step.template.path for step in steps} - {""}
    if "user" in attempt.entry or not any(step.template.syntax == "jinja" for step in steps):
        return False
    with suppress(OSError):
        return all(os.stat(path).st_ctime * 1000 < attempt.entry["at"] for path in paths)
    return False


def _pairs(then: Sequence[str], now: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Equal steps, and those that stand in each other's place between equal ones."""
    # Steps can be alike, so an unchanged start is taken as it is.
    start = next(
        (at for at, pair in enumerate(zip(then, now, strict=False)) if pair[0] != pair[1]),
        min(len(then), len(now)),
    )
    yield from ((at, at) for at in range(start))
    matcher = SequenceMatcher(None, then[start:], now[start:], autojunk=False)
    for _, old, old_end, new, new_end in matcher.get_opcodes():
        for offset in range(min(old_end - old, new_end - new)):
            yield start + old + offset, start + new + offset


def _over(attempt: Attempt) -> dict[int, JSON]:
    """The recorded steps that need not run again."""
    over: dict[int, JSON] = {}
    is_unbroken = True
    earlier = {result["step"] for result in attempt.entry["kept"]}
    for index, step in enumerate(attempt.plan):
        if step.get("left_out"):
            continue
        status = attempt.finished.get(index, {}).get("status")
        # Past a failure, as under --force, a condition may have lacked a capture.
        skipped = status == "skipped" and (is_unbroken or index in earlier)
        if status == "success" or skipped or (status == "failed" and step.get("optional")):
            over[index] = attempt.finished[index]
        else:
            is_unbroken = False
    return over


def _left_out(attempt: Attempt, moved: dict[int, int], count: int) -> set[int]:
    """A new step is left out if the next one is; at the end, if the last is."""
    was = {new: bool(attempt.plan[old].get("left_out")) for old, new in moved.items()}
    left_out: set[int] = set()
    is_out = was[max(was)] if was else False
    for index in reversed(range(count)):
        if is_out := was.get(index, is_out):
            left_out.add(index)
    return left_out


def _changes(
    attempt: Attempt,
    steps: Sequence[Step],
    over: dict[int, JSON],
    moved: dict[int, int],
    same: dict[int, int],
    kept: dict[int, JSON],
    left_out: set[int],
) -> Iterator[tuple[str, int, str]]:
    """What has changed among the finished steps: in words, its position, and a hint."""
    done = [old for old, result in over.items() if result["status"] == "success"]
    unfinished = [new for old, new in moved.items() if old not in over and new not in left_out]
    last_done = max((moved[old] for old in done if old in moved), default=-1)
    onward = min(unfinished, default=last_done + 1)
    skip = f"; `--from {onward + 1}` continues where the run stopped" if onward < len(steps) else ""
    changed = [old for old in done if old not in same]
    if edited := [old for old in changed if old in moved]:
        names = " and ".join(attempt.label(old) for old in edited)
        verb = "have changed since they" if len(edited) > 1 else "has changed since it"
        yield f"{names} {verb} finished", moved[edited[0]], f"{{again}} runs it again{skip}."
    for old in changed:
        change = f"{attempt.label(old)} finished, and is no longer in its place"
        yield change, onward, "{again} continues where the run stopped."
    for index in range(min(onward, last_done)):
        if index not in kept and index not in left_out:
            change = f"{label(index, steps[index].title)} is new, and later steps have finished"
            yield change, index, f"{{again}} runs it and those again{skip}."
