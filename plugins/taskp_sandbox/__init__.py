"""Confines a model's commands, and the code that a model may have edited."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import ExitCode, Result, RunOption, SkillKey, StateKey, TaskpError, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Launch, Run
    from taskp.process import Exit
    from taskp_sandbox.sandbox import Sandbox

FLAG = "--no-sandbox"
MODE_VARIABLE = "TASKP_SANDBOX"
CONFINED: StateKey[Run] = StateKey()
"""Set on a run of which every process is confined: the run whose policy applies."""
BY_CALLER = "caller"
"""A value of the `sandbox` option. Options are recorded, so it also holds for a later undo."""
SANDBOX: StateKey[Sandbox] = StateKey()
SECRET_FILES: StateKey[list[str]] = StateKey()
"""Files that the run took variables from. They are guarded like `.env` files."""


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="sandbox", type=lazy("taskp_sandbox.schema:Setting"))


@hookimpl
def taskp_commands() -> Iterator[RunOption]:
    yield RunOption(
        name="sandbox",
        help="Run the skill's own steps and hooks in the sandbox too.",
        group="Sandbox",
    )
    yield RunOption(
        name="no_sandbox",
        help="Disable the sandbox and the file tools' path rules.",
        group="Sandbox",
    )


@hookimpl(trylast=True)
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    if not is_confined(run) and "sandbox" not in run.skill.settings:
        return ()
    from taskp_sandbox.sandbox import prepare

    return prepare(run)


@hookimpl(wrapper=True, tryfirst=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    try:
        return (yield)
    finally:
        if sandbox := run.state.pop(SANDBOX):
            sandbox.close()


@hookimpl(wrapper=True, trylast=True)
def taskp_launch(run: Run, launch: Launch) -> Generator[None, Exit, Exit]:
    if mode(run) == "off":
        launch.env[MODE_VARIABLE] = "off"  # For a nested taskp.
        return (yield)
    if os.path.exists(breach_file(run)):
        from taskp_sandbox.breaches import require_review

        require_review(run)
    if launch.purpose == "tool" or is_confined(run):
        from taskp_sandbox.sandbox import sandbox_of

        try:
            with sandbox_of(run).confining(run, launch):
                return (yield)
        finally:
            # The run may yet be refused, and nothing would then close its sandbox.
            if launch.purpose == "input" and (early := run.state.pop(SANDBOX)):
                early.close()
    return (yield)


@hookimpl(optionalhook=True)
def taskp_agent_system_prompt(run: Run) -> Iterable[str]:
    if "bash" not in str(run.skill.settings.get("tools", "bash")).lower():
        return ()
    from taskp_sandbox.sandbox import sandbox_of

    return sandbox_of(run).guidance()


def breach_file(run: Run) -> str:
    """Names the protected files that were changed in any run under the same top-level run."""
    return f"{run.origin.state_directory}/breaches/{run.session_id.replace('/', '_')}"


def mode(run: Run) -> str:
    """`on` under `--sandbox`, `off` under `--no-sandbox`, else empty. The outermost run decides."""
    options = run.request.options
    if options.get("sandbox") and options.get("no_sandbox"):
        message = "--sandbox and --no-sandbox cannot be used together"
        raise TaskpError(message, code=ExitCode.NOT_FOUND)
    own = "on" if options.get("sandbox") else "off" if options.get("no_sandbox") else ""
    if run.parent:
        return mode(run.parent) or own
    given = run.workspace.env.get(MODE_VARIABLE, "")
    if given not in ("", "on", "off"):
        raise TaskpError(f'{MODE_VARIABLE} must be "on" or "off"', code=ExitCode.CONFIG)
    return own or given


def is_confined(run: Run) -> bool:
    """Whether every process of the run is confined. An input's command starts before the plan."""
    parent = run.parent
    if CONFINED in run.state:
        return True
    if parent and CONFINED in parent.state:
        run.state[CONFINED] = parent.state[CONFINED]
    elif parent and run.request.options.get("sandbox") == BY_CALLER and mode(run) == "on":
        run.state[CONFINED] = parent
    elif mode(run) == "on":
        run.state[CONFINED] = run
    return CONFINED in run.state
