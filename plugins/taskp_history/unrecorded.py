"""Child runs that a parent cannot undo, since it has no record of them. It must say so."""

from __future__ import annotations

from taskp import JSON, Result, Run, TaskpError
from taskp_history import FAMILY, RECORDER


def tell_parent(run: Run, result: Result) -> None:
    """When a step's child has succeeded: pass on what an undo of that step will not reach."""
    is_reachable = RECORDER in run.state and run.state[FAMILY].own_slot
    # Nothing below a run that its parent cannot reach can be reached, whether recorded or not.
    for kind, below in (("all", "all"), ("lost", "lost" if is_reachable else "all")):
        key = _key(kind, run.parent_id, run.lineage.step)
        left = before = _left_in(run, key)
        for done in result.steps:
            step = run.steps[done.index]
            left = _then(left, _left_in(run, _key(below, run.id, done.index)))
            if done.status == "success" and below == "all":
                own = [run.skill.ref] if step.undo else []
                left = _then(left, {"skills": own, "committed": step.commit})
        if left != before and run.request.undo == "on_failure":
            run.session_store.set(key, left)


def report_left(run: Run, step: int) -> bool:
    """Add a step's unrecorded children to the run's error. Returns whether one had committed."""
    left = _left_in(run, _key("lost", run.id, step))
    if left["skills"] and run.error:
        what = f"{', '.join(dict.fromkeys(left['skills']))} in step {step + 1}"
        why = "a nested run can be undone only if it and its parent are recorded"
        run.error = run.error.followed_by(TaskpError(f"not undone: {what}, since {why}"))
    return bool(left["committed"])


def _key(kind: str, run_id: str | None, step: int | None) -> str:
    return f"undo {kind} {run_id} {step}"


def _left_in(run: Run, key: str) -> JSON:
    return run.session_store.get(key) or {"skills": [], "committed": False}


def _then(earlier: JSON, later: JSON) -> JSON:
    """Nothing that came before a commit is to be undone."""
    if later["committed"]:
        return later
    return earlier | {"skills": list(dict.fromkeys([*earlier["skills"], *later["skills"]]))}
