"""A batch that a step of another run starts. It resumes with that run."""

from __future__ import annotations

import os
from dataclasses import replace

from taskp import Frontend, Lineage, Progress, Workspace
from taskp_batch.batch import BatchSpec
from taskp_batch.resume import continued
from taskp_history.takeover import LINEAGE_KEY, child_id, children, earlier_claim


def joined(
    workspace: Workspace, batch_spec: BatchSpec, console: Frontend, *, quiet: bool
) -> BatchSpec:
    """`batch_spec` with the progress of its earlier attempt, or else with the ID to find it by."""
    lineage, request = Lineage.from_environment(workspace.env), batch_spec.request
    data = lineage.data.get(LINEAGE_KEY)
    if not (data and data["slot"] and data["parent"] == lineage.parent_id) or lineage.by_model:
        return batch_spec
    if request.dry_run or not lineage.session_id:
        return batch_spec
    skill = batch_spec.skill
    place = os.path.relpath(workspace.cwd, data["cwd"])
    run_id = child_id(workspace, data, ["batch", skill.ref, batch_spec.rows.name, place])
    earlier = children(workspace, data["parent"]) if "resumed" in data else ()
    if not (location := next((each for each in earlier if each.id == run_id), None)):
        progress = Progress(run_id=run_id, session_id=lineage.session_id, parent_id=data["parent"])
        return replace(batch_spec, progress=progress)
    claim = earlier_claim(workspace, location, data, console, request)
    return continued(claim, replace(batch_spec, progress=claim.progress), quiet=quiet)
