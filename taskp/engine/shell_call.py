"""Running one script for a run: with its state, and only if what it reads is available."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from functools import cache
from threading import Semaphore
from typing import TYPE_CHECKING

from taskp.engine.scripts import check_script
from taskp.engine.selection import selected_steps
from taskp.errors import TaskpError
from taskp.shell import bind
from taskp.shell.program import visible
from taskp.shell.runner import ScriptResult, run_script
from taskp.shell.variables import Variable
from taskp.skills.template import RESERVED
from taskp.slots import Parts, input_variable

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.launch import Launch
    from taskp.process import Exit

_DESCRIPTORS_FOR_A_SCRIPT = 16


def run_shell(
    run: Run,
    parts: Parts,
    launch: Launch,
    args: Sequence[str],
    *,
    strict: bool,
    keep: bool,
    with_state: bool,
) -> ScriptResult:
    """What `Run.shell` does."""
    check_script(run, parts, args, launch)
    script = bind(parts)
    shares_state = launch.purpose in ("step", "hook")
    step = run.steps[launch.step] if launch.purpose == "step" and launch.step is not None else None
    standby = run.standby if step and not (step.lane or run.undoing) else None
    if shares_state or with_state:
        check_available(run, parts, launch)
    if shares_state:
        launch.pass_fds += run.frontend.descriptors
        state = list(run.variables)
    else:
        state = _state_without_secrets(run, script.text) if with_state else []
    streams = launch.streams
    if _may_leave_readers(script.text, state):
        launch.streams = streams._replace(await_readers=True)

    def start(argv: Sequence[str], pass_fds: Sequence[int]) -> Exit:
        launch.argv, launch.pass_fds = list(argv), [*launch.pass_fds, *pass_fds]
        if standby:
            standby.expect(launch, pass_fds)
        return run.launch(launch)

    with _room():
        try:
            result = run_script(
                script,
                start,
                env=launch.env,
                may_overtake=streams.terminal is not None and streams.stderr != streams.stdout,
                args=args,
                strict=strict,
                state=state,
                keep_exports=keep or launch.purpose == "hook",
                keep_cwd=bool(step and step.keep_cwd),
                channel=standby.offer() if standby else None,
            )
        finally:
            if standby:
                standby.withdraw()
    changes = list(result.changes)
    if result.exit.code and not (step and step.optional):
        changes = [_unless_failed(change, script.text) for change in changes]
    if shares_state and (changes or ">" in script.text) and (run.secrets or "$" in script.text):
        from taskp.engine.derived import mark_derived

        changes = mark_derived(run, parts, launch.env, changes)
    if launch.purpose == "hook":
        run.variables.provide(run.secrets.learn(changes))
    return result._replace(changes=changes)


def check_available(run: Run, parts: Parts, launch: Launch, *, is_bash: bool = True) -> None:
    """Raise TaskpError if a step or hook reads a variable whose value could not be had."""
    unfinished = _unfinished(run, launch.step)
    is_missing = (
        bool(unfinished)
        or (launch.step is not None and bool(run.steps[launch.step].label))
        or run.variables.has_unavailable
        or any(input_variable(n) not in launch.env for n in list(run.values) if n not in RESERVED)
    )
    if is_missing:
        from taskp.engine.availability import require_available

        require_available(
            run, parts, launch.env, launch.cwd, launch.step, unfinished, is_bash=is_bash
        )


def _state_without_secrets(run: Run, text: str) -> list[Variable]:
    """What is not in the environment. Raises TaskpError if the script would miss a secret."""
    from taskp.shell.assignments import depends_on

    state = [each for each in run.variables if not each.exported]
    withheld = [
        each.name
        for each in state
        if each.secret or any(run.secrets.mask(part) != part for part in each.texts)
    ]
    whole = visible(text, state)[1]
    if name := next((n for n in withheld if depends_on(whole, n, exported=False)), None):
        raise TaskpError(
            f"a confined command needs {name}, which contains a secret",
            hint="export it, and list it under `sandbox: {env: [...]}`.",
        )
    return [each for each in state if each.name not in withheld]


def _unfinished(run: Run, index: int | None) -> dict[int, str]:
    """The steps before the one at `index`, or before a hook, that did not do their work."""
    end = len(run.steps) if index is None else index + run.undoing
    reasons = {}
    for result in [each for each in list(run.results.values()) if each.status != "success"]:
        if (at := result.index) >= end:
            continue
        # A condition or `optional` is its author's way to allow for a value that is missing.
        if result.status != "skipped" and not run.plan[at].optional:
            reasons[at] = "failed" if result.status == "failed" else "did not finish"
        elif result.status == "skipped" and at not in selected_steps(run):
            reasons[at] = "is left out"
    if index is None and (run.error or run.cancel.is_set):
        reasons |= {at: "never ran" for at in range(end) if at not in run.results}
    return reasons


def _unless_failed(change: Variable, text: str) -> Variable:
    """`DIR=$(mktemp -d)` sets DIR to nothing before it fails."""
    if (
        change.kind == "text"
        and not change.value
        and re.search(rf'\b{change.name}="?(\$\(|`)', text)
    ):
        return change._replace(kind="unavailable", value="the command that gives it failed")
    return change


def _may_leave_readers(text: str, state: Sequence[Variable]) -> bool:
    """Whether a process substitution may still be writing when the script has ended."""
    is_written = ">(" in text or any(
        ">(" in each.value for each in state if each.kind == "function"
    )
    if not (is_written or "source" in text or ". " in text):
        return False
    has_job = bool(re.search(r"(?<![&<>|])&(?![&>])", text))
    if sys.platform != "linux":  # Nothing there tells a reader from a background job.
        return is_written and not has_job
    return is_written or (not has_job and bool(re.search(r"(?<![^\s;&|({])(source|\.) ", text)))


@cache
def _room() -> Semaphore:
    """Lets only as many scripts run at once as the limit on open files has room for."""
    return Semaphore(max(2, os.sysconf("SC_OPEN_MAX") // _DESCRIPTORS_FOR_A_SCRIPT))
