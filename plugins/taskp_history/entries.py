"""The larger entries of a record. docs/history.md describes the format."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence

from taskp import (
    JSON,
    MASK,
    Result,
    Run,
    Step,
    StepResult,
    Value,
    as_text,
    digest,
    events,
    match_name,
    selected_steps,
    variable_names,
)
from taskp_history import LABEL, RESUMED
from taskp_history.family import Family
from taskp_history.provenance import provenance
from taskp_history.store import VERSION

ERROR_LIMIT = 1000


def fingerprint(step: Step) -> str:
    """Changes with what a step does; not with its title, its line, or how patiently it is run."""
    template = step.template
    is_written = template.syntax and template.text
    text = digest(template.setting + template.text) if is_written else template.code
    what = [step.kind, text, sorted(template.names), step.data, step.capture, step.cwd, step.secret]
    return digest(json.dumps(what, default=str))[:20]


def run_entry(run: Run, family: Family) -> JSON:
    """The first line."""
    own = variable_names(run.skill, run.steps)
    return {
        "type": "run",
        "version": VERSION,
        "id": run.id,
        "session_id": run.session_id,
        "parent_id": run.parent_id,
        "inner": run.parent is not None,
        "root": family.root,
        "slot": family.own_slot,
        "label": run.secrets.mask(run.state.get(LABEL) or "")[:ERROR_LIMIT] or None,
        "skill": run.skill.ref,
        "path": str(run.skill.path),
        "mode": run.skill.mode,
        "cwd": str(run.origin.cwd),
        "project": str(run.origin.project_root),
        "caller": run.frontend.name,
        "reserved": {name: value.text for name, value in run.values.items() if name not in own},
    }


def attempt_entry(run: Run, family: Family, kept: Sequence[JSON]) -> JSON:
    """All that a later resume needs to know of this attempt's beginning."""
    chosen, request = selected_steps(run), run.request
    return {
        "type": "attempt",
        **provenance(run.workspace),
        "caller": run.frontend.name,
        "session": os.getsid(0),
        "inputs": input_entries(run, _given_names(run)),
        "arguments": [{"text": word} for word in request.arguments],
        "options": {
            name: value_entry(Value(as_text(data), data)) for name, data in request.options.items()
        },
        **_settings(run),
        "confirm_steps": request.confirm_steps,
        "jobs": request.jobs,
        "no_undo": request.undo == "never",
        "plan": [
            {"title": step.title, "id": step.id, "fingerprint": fingerprint(step)}
            | ({"optional": True} if step.optional else {})
            | ({"undo": "always" if step.undo.always else True} if step.undo else {})
            | ({"commit": True} if step.commit else {})
            | ({"slot": family.slots[index]} if index in family.slots else {})
            | ({} if index in chosen or index in run.results else {"left_out": True})
            for index, step in enumerate(run.steps)
        ],
        "kept": kept,
        "unfinished": list(resumed.unfinished) if (resumed := run.state.get(RESUMED)) else [],
    }


def _settings(run: Run) -> dict[str, JSON]:
    if not run.skill.settings:
        return {}
    from taskp import shown_settings

    return {"settings": shown} if (shown := shown_settings(run.workspace, run.skill)) else {}


def input_entries(run: Run, names: Iterable[str]) -> dict[str, JSON]:
    """The values of these inputs."""
    defaults = {spec.name: spec.default for spec in run.skill.inputs}
    return {name: value_entry(run.values[name], defaults.get(name)) for name in names}


def finish_entry(run: Run, result: StepResult) -> JSON:
    """How a step ended. Of its variables, only the names."""
    unset = [each.name for each in result.changes if each.kind == "unset"]
    listed = {*unset, *result.exported}
    details = {
        "exit_code": result.exit_code,
        "attempts": result.attempts,
        "error": result.error and error_text(run, result.error.message),
        "captured": None if result.captured is None else {"text": result.captured},
        "exported": result.exported,
        "set": [each.name for each in result.changes if each.name not in listed],
        "unset": unset,
    }
    return {
        "type": "finish",
        "step": result.index,
        "status": result.status,
        "duration_ms": result.duration_ms,
    } | {key: detail for key, detail in details.items() if detail or detail == 0}


def approval_entry(decided: events.Decided, *, is_secret: bool) -> JSON:
    """Who answered what. `is_secret`: a secret step is in progress."""
    run, approval, granted, by = decided
    # A step's text is in its file, and may spell out what it exports.
    is_shown = approval.kind not in ("step", "manual") and not is_secret
    about = {"kind": approval.kind, "title": approval.title}
    about["detail"] = approval.detail if is_shown else ""
    return {"type": "approval", "granted": granted, "by": by} | about | provenance(run.workspace)


def end_entry(run: Run, result: Result, status: str) -> JSON:
    """The last line of an attempt."""
    return {
        "type": "end",
        "status": status,
        "exit_code": result.exit_code,
        "duration_ms": result.duration_ms,
        "usage": result.extra.get("usage"),
        "error": result.error and error_text(run, result.error.message),
    } | ({"skipped": run.skipped} if run.skipped else {})


def error_text(run: Run, message: str) -> str:
    """Masked before it is cut, or half a secret could stay."""
    return run.secrets.mask(message)[:ERROR_LIMIT]


def value_entry(value: Value, default: str | None = None) -> JSON:
    """An input, capture or option. `data` is left out when it is the text."""
    if value.secret and value.text:
        return {"text": MASK, "withheld": True, "default": value.text == default}
    return {"text": value.text} | ({} if value.data == value.text else {"data": value.data})


def _given_names(run: Run) -> list[str]:
    """The inputs, and the captures that the request stands in for."""
    inputs = [spec.name for spec in run.skill.inputs]
    captures = [step.capture for step in run.steps if step.capture]
    typed = {match_name(name, [*inputs, *captures]) for name in run.request.inputs}
    return inputs + [name for name in captures if name in typed and name in run.values]
