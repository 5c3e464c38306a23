"""Joining what parallel steps did to one variable: merged if each added to it, else unavailable."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from taskp.engine.context import Run
from taskp.engine.rendering import step_label
from taskp.engine.result import StepResult
from taskp.shell.assignments import depends_on
from taskp.shell.program import visible
from taskp.shell.variables import Variable


def resolve_conflicts(run: Run, results: Sequence[StepResult]) -> Iterator[Variable]:
    """The outcome for each variable that several steps changed. `run.variables` is from before."""
    by_name: dict[str, dict[int, Variable]] = {}
    for done in results:
        for change in done.changes:
            by_name.setdefault(change.name, {})[done.index] = change
    for name, changes in by_name.items():
        if len(changes) < 2 or any(each.kind == "directory" for each in changes.values()):
            continue
        new = list(changes.values())
        scripts = [visible(run.plan[at].template.text, run.variables)[1] for at in changes]
        inherited = run.env.get(name, run.workspace.env.get(name, ""))
        old = run.variables.get(name) or Variable(name, inherited)
        is_exported = any(each.exported for each in new)
        if merged := _merged(old, new, scripts):
            yield merged._replace(exported=is_exported, secret=any(each.secret for each in new))
            continue
        steps = " and ".join(step_label(run, at) for at in changes)
        reason = f"{steps} each changed it, in parallel"
        if is_exported:  # A program may read it although no script names it.
            run.notify(f"later steps run without ${name}, since {reason}", "warning")
        yield Variable(name, reason, "unavailable", is_exported)


def _merged(old: Variable, new: Sequence[Variable], scripts: Sequence[str]) -> Variable | None:
    """What running the steps in turn would have given, where their results show that."""
    last, name = new[-1], re.escape(old.name)
    if any(each.kind != last.kind or "i" in each.attributes for each in new):
        return None
    if last.kind == "map":
        return _merged_map(old, new)
    appends = all(
        re.search(rf"\b{name}\+=", text) and not re.search(rf"\b{name}(?:\[[^]]*\])?=", text)
        for text in scripts
    )
    if last.kind == "array" and appends:
        size = len(old.items)
        if any(each.items[:size] != old.items for each in new):
            return None
        added = [text for each in new for _, text in each.items[size:]]
        first = int(old.items[-1][0]) + 1 if old.items else 0
        return last._replace(items=(*old.items, *((str(n), t) for n, t in enumerate(added, first))))
    if last.kind == "text" and (appends or (old.value and old.name.endswith("PATH"))):
        value = old.value
        for each in new:
            if (at := each.value.find(old.value)) < 0:
                return None
            value = each.value[:at] + value + each.value[at + len(old.value) :]
        return last._replace(value=value)
    # Two steps that each add 1 agree on the result, and both are wrong.
    builds_on_old = last.kind in ("text", "array") and any(
        depends_on(text, old.name, exported=False)
        or re.search(rf"(?:\(\(|\blet\b).*\b{name}\b", text)
        for text in scripts
    )
    return last if all(each == last for each in new) and not builds_on_old else None


def _merged_map(old: Variable, new: Sequence[Variable]) -> Variable | None:
    before, merged, touched = dict(old.items), dict(old.items), set[str]()
    for after in (dict(each.items) for each in new):
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        if touched.intersection(keys):
            return None
        touched.update(keys)
        merged = {k: v for k, v in merged.items() if k not in keys}
        merged |= {key: after[key] for key in keys if key in after}
    return new[-1]._replace(items=tuple(merged.items()))
