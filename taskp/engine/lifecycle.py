"""The one path of every run: find, trust, plan, inputs, execute."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from taskp.engine.context import Run
from taskp.engine.launch import Launch, start_process
from taskp.engine.lineage import Lineage
from taskp.engine.link import report_stop
from taskp.engine.plan_runner import restore_step, run_steps
from taskp.engine.preflight import verify_steps
from taskp.engine.rendering import fill_title
from taskp.engine.request import Request
from taskp.engine.result import Result, Status
from taskp.engine.scripts import verify_last_scripts
from taskp.engine.selection import approved_steps
from taskp.engine.step_runner import skipped_result
from taskp.errors import TaskpError, describe_error
from taskp.events import RunFinished, RunStarted, StepFinished
from taskp.frontend import Frontend
from taskp.hookspecs import hookimpl
from taskp.plugin.lazy import lazy
from taskp.plugin.types import RunOption
from taskp.process import Cancel, Exit
from taskp.project.trust import require_trust, without_foreign_settings
from taskp.project.workspace import Workspace
from taskp.records import JSON
from taskp.skills.discovery import find_skill, runnable
from taskp.skills.inputs import collect_inputs
from taskp.skills.model import Input, Skill
from taskp.skills.planner import plan_skill


class _Defaults:
    """The innermost implementations of the hooks that plugins wrap."""

    @hookimpl(trylast=True)
    def taskp_wrap_run(self, run: Run) -> Result:
        return _skip(run) if run.skipped else execute_steps(run)

    @hookimpl(trylast=True)
    def taskp_launch(self, run: Run, launch: Launch) -> Exit:
        return start_process(run, launch)


def run(
    skill: str,
    inputs: Mapping[str, JSON] | None = None,
    *,
    arguments: Sequence[str] = (),
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    dry_run: bool = False,
    yes: bool = False,
    yes_to: Sequence[str] = (),
    undo: bool = True,
    jobs: int | None = None,
    frontend: Frontend | None = None,
    cancel: Cancel | None = None,
    **options: JSON,
) -> Result:
    """Run a skill or action by name, without output or prompts.

    A run that fails gives a Result that says so. One that is refused before it starts (no such
    skill, a bad input) raises TaskpError. `options` are plugins' run options, such as `model`.
    """
    if isinstance(arguments, str) or isinstance(yes_to, str):
        raise TypeError("arguments and yes_to are each a list of words, not one string")
    request = Request(
        skill=skill,
        inputs=inputs or {},
        arguments=arguments,
        options=options,
        dry_run=dry_run,
        yes=yes,
        yes_to=yes_to,
        undo="on_failure" if undo else "never",
        jobs=jobs,
    )
    return execute(request, Workspace(cwd, env), frontend, cancel)


def execute(
    request: Request,
    workspace: Workspace,
    frontend: Frontend | None = None,
    cancel: Cancel | None = None,
    parent: Run | None = None,
) -> Result:
    """Run a request for a front end. Raises TaskpError if it is refused before it starts."""
    return start(prepare(request, workspace, frontend, cancel, parent))


def prepare(
    request: Request,
    workspace: Workspace,
    frontend: Frontend | None = None,
    cancel: Cancel | None = None,
    parent: Run | None = None,
) -> Run:
    """The first half of `execute`: a run that is ready to start, with nothing done yet."""
    lineage = parent.descent(request.parent_step) if parent else None
    lineage = lineage or Lineage.from_environment(workspace.env)
    frontend = frontend or Frontend()
    try:
        return _prepare(request, workspace, frontend, cancel or Cancel(), lineage, parent)
    except TaskpError as error:
        if not parent:
            skill = request.skill
            report_stop(lineage, skill if isinstance(skill, str) else skill.ref, error)
        raise


def _prepare(
    request: Request,
    workspace: Workspace,
    frontend: Frontend,
    cancel: Cancel,
    lineage: Lineage,
    parent: Run | None,
) -> Run:
    workspace.require_plugins()
    workspace.plugins.register_core(_Defaults)
    skill = request.skill
    if isinstance(skill, str):
        skill = find_skill(workspace, skill, running=not request.dry_run)
    skill = runnable(skill)
    lineage.refuse_cycle(skill)
    request = lineage.inherit(request, skill.ref, typed=frontend.has_shell and not parent)
    own = [] if skill.scope.kind == "global" else [skill.scope.root]
    accepted = [*own, *map(Path, lineage.accepted)]
    if not request.dry_run:
        # A batch's worker runs the skill that the user named. A script names one of its own.
        if lineage.parent_id and not parent and (frontend.has_shell or lineage.caller != skill.ref):
            _require_callable(workspace, frontend, skill, lineage)
        require_trust(workspace, frontend, [skill.claim] if skill.claim else [])
        require_trust(workspace, frontend, accepted=accepted)
    workspace = without_foreign_settings(workspace, accepted)
    steps = plan_skill(workspace, skill, warn=True)
    _check_request(request, workspace, skill.ref, takes_arguments=skill.arguments != "none")
    approved_steps(steps, request.yes_to)
    new_run = partial(
        Run,
        skill=skill,
        steps=steps,
        workspace=workspace,
        frontend=frontend,
        cancel=cancel,
        lineage=lineage,
        execute=execute,
        parent=parent,
    )
    prepared = new_run(request=request)
    if lineage.parent_id and (again := workspace.plugins.hook.taskp_continue_child(run=prepared)):
        prepared = new_run(request=again, skill=again.skill)
    if progress := prepared.request.progress:
        prepared.variables.provide(progress.variables)
        for done in sorted(progress.finished, key=lambda done: done.index):
            prepared.results[done.index] = done
            restore_step(prepared, done)
    try:
        collect_inputs(prepared, lazy("taskp.engine.computed:compute"))
        for index in range(len(steps)):
            fill_title(prepared, index)
        prepared.notes += workspace.plugins.gather("taskp_prepare_run", run=prepared)
        if request.undo != "only":
            verify_steps(prepared)
            verify_last_scripts(prepared)
    except BaseException:
        _release(prepared)
        raise
    return prepared


def _require_callable(
    workspace: Workspace, frontend: Frontend, skill: Skill, lineage: Lineage
) -> None:
    """A script that runs in a stranger's clone must not start the clone's skill by accident."""
    from taskp.skills.trust import call_claims

    claims = call_claims(workspace, skill)
    require_trust(workspace, frontend, claims, accepted=map(Path, lineage.accepted))


def computed_choices(request: Request, workspace: Workspace, spec: Input) -> Sequence[str]:
    """For completion: the choices that the command of `spec` gives, if it is trusted."""
    from taskp.engine.computed import suggest_choices

    assert isinstance(request.skill, Skill)
    workspace.plugins.register_core(_Defaults)
    looking = Run(
        request=request,
        skill=request.skill,
        steps=(),
        workspace=workspace,
        frontend=Frontend(),
        cancel=Cancel(),
        lineage=Lineage(),
        execute=execute,
    )
    return suggest_choices(looking, spec, request.inputs)


def start(run: Run) -> Result:
    """The second half of `execute`. From here on a failure is a Result, not an exception."""
    if run.request.dry_run:
        from taskp.engine.dry_run import dry_result

        try:
            return dry_result(run)
        finally:
            _release(run)
    run.started = time.monotonic()
    run.emit(RunStarted(run))
    try:
        with ExitStack() as stack:
            _enter_stages(run, stack)
            result: Result = run.workspace.plugins.hook.taskp_wrap_run(run=run)
        if run.error and result.ok:  # A wrapper objected after the steps.
            result = _result(run)
    except Exception as error:
        if not isinstance(error, TaskpError):
            run.report_crash(error)
        run.stop(error if isinstance(error, TaskpError) else TaskpError(describe_error(error)))
        result = _result(run)
    finally:
        _release(run)
    if result.error and not run.parent:
        report_stop(run.lineage, run.skill.ref, result.error)
    run.emit(RunFinished(run, result))
    return result


def _release(run: Run) -> None:
    """End the processes and delete the files that served a run, even one that was refused."""
    if run.standby and not run.parent:  # Its needs may have run, and its steps not.
        run.standby.close()
    if not run.parent or run.request.own_secrets:
        run._link.close()
    if not run.lineage.store:
        with suppress(OSError):
            os.unlink(run._store[0])


def _enter_stages(run: Run, stack: ExitStack) -> None:
    for _, stage in sorted(run.stages, key=lambda pair: pair[0]):
        if run.error or run.skipped or run.cancel.is_set:
            return
        try:
            stack.enter_context(stage)
        except TaskpError as error:
            run.stop(error)


def _skip(run: Run) -> Result:
    for index in range(len(run.steps)):
        run.results[index] = result = skipped_result(run, index)
        run.emit(StepFinished(run, result))
    run.extra["skipped"] = run.skipped
    return _result(run)


def execute_steps(run: Run) -> Result:
    """What every `taskp_wrap_run` wrapper surrounds."""
    try:
        run_steps(run)
    except TaskpError as error:
        run.stop(error)
    if run.error or run.cancel.is_set or run.request.undo == "only":
        from taskp.engine.undo import undo_if_due

        undo_if_due(run)
    return _result(run)


def _check_request(request: Request, workspace: Workspace, ref: str, takes_arguments: bool) -> None:
    if request.arguments and not takes_arguments:
        raise TaskpError(
            f"{ref} takes no free arguments", hint=f"`taskp show {ref}` lists its inputs."
        )
    for name in request.options:
        workspace.plugins.one(RunOption, name)


def _result(run: Run) -> Result:
    error = run.error
    status: Status = error.status if error else "success"
    if number := run.cancel.signal:
        status = "cancelled"
        error = TaskpError(f"interrupted by {signal.Signals(number).name}", code=128 + number)
        if run.error and run.undone:  # It came during the undo, and must not hide the failure.
            error = error.followed_by(run.error)
    return Result(
        run_id=run.id,
        session_id=run.session_id,
        skill=run.skill.ref,
        mode=run.skill.mode,
        status=status,
        exit_code=error.code if error else 0,
        duration_ms=round((time.monotonic() - run.started) * 1000),
        steps=[run.results[index] for index in sorted(run.results)],
        undo=run.undone,
        undo_pending=run.undo_pending,
        committed=run.committed,
        output=run.output.text(),
        output_truncated=run.output.truncated,
        log=run.log_text(),
        error=error,
        extra=run.extra,
    )
