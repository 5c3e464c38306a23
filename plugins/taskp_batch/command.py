"""`taskp run --each`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

from taskp import (
    ExitCode,
    Frontend,
    Lineage,
    Request,
    Skill,
    TaskpError,
    Workspace,
    plan_skill,
    runnable,
)
from taskp.cli import console_run, report
from taskp_batch import DEFAULT_POOL, OPTIONS, Pool
from taskp_batch.batch import Batch, BatchSpec
from taskp_batch.reader import read_rows


def run_each(workspace: Workspace, request: Request, flags: Mapping[str, bool]) -> int:
    """Run the request's skill once for each row, and return the exit code."""
    assert isinstance(request.skill, Skill)
    skill, options = runnable(request.skill), request.options
    for name in (name for name in OPTIONS if name in options and "each" not in options):
        hides = any(spec.name == name for spec in skill.inputs)
        hint = f"the input of that name takes --set {name}=..." if hides else None
        raise TaskpError(
            f"--{name.replace('_', '-')} needs --each", code=ExitCode.NOT_FOUND, hint=hint
        )
    plan_skill(workspace, skill)  # A broken skill is a better message than its unknown columns.
    pool = find_pool(workspace, options.get("pool", DEFAULT_POOL))
    passed_on = {name: value for name, value in options.items() if name not in OPTIONS}
    lineage = Lineage.from_environment(workspace.env)
    common = lineage.inherit(replace(request, options=passed_on, jobs=None), skill.ref, typed=True)
    with closing(read_rows(workspace, skill, options["each"])) as rows:
        if not rows:
            workspace.warn(f"{rows.name} has no rows, so nothing runs")
            return 0
        batch_spec = BatchSpec(
            skill=skill,
            request=common,
            rows=rows,
            pool=pool,
            jobs=request.jobs,
            max_failures=options.get("max_failures"),
        )
        if lineage.parent_id:
            from taskp_batch.nested import joined

            nested = partial(joined, workspace, batch_spec, quiet=flags["quiet"])
            return run_batch(workspace, flags, nested)
        return run_batch(workspace, flags, lambda console: batch_spec)


def find_pool(workspace: Workspace, name: str) -> Pool:
    """The pool of that name."""
    if name == "dask" and not workspace.plugins.find(Pool, name):
        hint = workspace.plugins.absent() or "install taskp-dask where taskp is installed."
        raise TaskpError('no active plugin offers the pool "dask"', code=ExitCode.CONFIG, hint=hint)
    return workspace.plugins.one(Pool, name)


def run_batch(
    workspace: Workspace, flags: Mapping[str, bool], settle: Callable[[Frontend], BatchSpec]
) -> int:
    """Own the console for a batch. `settle` gives the spec, and may ask on the way."""
    with console_run(workspace, **flags) as (console, cancel):
        batch_spec = settle(console)
        batch = Batch(workspace, batch_spec, console, cancel, flags)
        batch.check(interactive=console.interactive)
        error = None
        if batch_spec.request.dry_run:
            batch.print_plans()
        elif error := batch.execute():
            report(error, str(workspace.cwd))
        console.print_hints()
    return error.code if error else 0
