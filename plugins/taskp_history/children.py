"""Resuming a child run with its parent.

A child's ID is derived from its parent, its slot and what it was asked to do. So a step that runs
again, and starts the same child again, arrives at the record of the earlier attempt.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import replace

from taskp import JSON, Progress, Request, Run, Workspace, digest, input_type, match_name
from taskp.files import make_private_directory
from taskp_history import FAMILY, RESUMED
from taskp_history.family import HOOK_SLOT, NEEDS_SLOT, has_own_stdin, inherited, is_enabled
from taskp_history.store import ID_PREFIX, Location, checkpoints_folder, children


def continue_child(run: Run) -> Request | None:
    """The request for a child: with its earlier progress, or else with the ID to find it by."""
    data, request = inherited(run), run.request
    progress = request.progress
    if not (data and data["slot"] and is_enabled(run)) or (progress and RESUMED in progress.state):
        return None
    if request.dry_run and not ("resumed" in data and (request.key or progress)):
        return None
    if progress is None:
        run_id = child_id(run.workspace, data, _identity(run, data), is_unique=bool(request.key))
        progress = Progress(run_id=run_id, session_id=run.session_id, parent_id=run.parent_id)
    elif not request.dry_run:
        _register(run.workspace, data, "")
    request = replace(request, skill=run.skill, progress=progress)
    if "resumed" not in data or not (location := _earlier_children(run).get(progress.run_id)):
        return request
    from taskp_history.rejoining import earlier_claim, rejoin

    claim = earlier_claim(run.origin, location, data, run.frontend, request)
    # A hook runs in full on each attempt, and an `after` hook may have reversed it.
    is_over = data["slot"] == HOOK_SLOT and claim.saved.status == "success"
    if is_over or claim.saved.cwd != str(run.origin.cwd):
        return None
    is_need = data["slot"] == NEEDS_SLOT
    if is_need and claim.saved.status == "success":
        # Whatever the parent started or finished after it has had its exports.
        later = (each.name > location.name for each in _earlier_children(run).values())
        claim.resumed.is_consumed = data["resumed"]["has_finished"] or any(later)
    with run.prompt_lock:
        return rejoin(
            claim, request, data["resumed"], is_need=is_need, has_stdin=has_own_stdin(run)
        )


def child_id(workspace: Workspace, data: JSON, identity: JSON, *, is_unique: bool = False) -> str:
    """The ID of the child with this identity. Equal ones are told apart by their order."""
    key = digest(json.dumps([data["parent"], data["slot"], identity], sort_keys=True, default=str))
    number = (
        0 if data["slot"] == NEEDS_SLOT else _register(workspace, data, "" if is_unique else key)
    )
    return ID_PREFIX + digest(key, str(number))[:12]


def _register(workspace: Workspace, data: JSON, key: str) -> int:
    """Add a line to the parent's list of children. Returns how many with this key precede it."""
    with suppress(OSError):
        folder = make_private_directory(checkpoints_folder(workspace) / data["root"])
        path = folder / f"{data['parent']}.children"
        with open(path, "a+b", 0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
            if key:
                file.write(line := f"{data['nonce']} {key}\n".encode())
                return os.pread(file.fileno(), file.tell(), 0).count(line) - 1
        return 0
    return int.from_bytes(os.urandom(6))  # It must not take the ID of a sibling.


def _identity(run: Run, data: JSON) -> JSON:
    """What the child was asked to do. No secret is part of it: a token may have been renewed."""
    request, skill, env = run.request, run.skill, run.workspace.env
    if request.key:
        return request.key
    names = [spec.name for spec in skill.inputs]
    inputs = {spec.name: env[spec.env] for spec in skill.inputs if spec.env in env and spec.env}
    inputs |= {match_name(name, names) or name: value for name, value in request.inputs.items()}
    for spec in skill.inputs:
        if input_type(run.workspace, spec).secret:
            inputs.pop(spec.name, None)
    asked = [inputs, request.arguments, dict(request.options), request.start_at, request.only]
    # `runs import` moves a run to a checkout with another path.
    text = json.dumps(run.secrets.mask_json(asked), sort_keys=True, default=str)
    text = text.replace(json.dumps(str(run.origin.project_root))[1:-1], "\0")
    return [skill.ref, os.path.relpath(run.origin.cwd, data["cwd"]), text]


def _earlier_children(run: Run) -> dict[str, Location]:
    family = run.parent.state.get(FAMILY) if run.parent else None
    if family and family.children is not None:
        return family.children
    found = {each.id: each for each in children(run.workspace, run.parent_id or "")}
    if family:
        family.children = found
    return found
