"""Running one run's hooks around its steps."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import BinaryIO

from taskp import Approval, Launch, Lineage, RefusedError, Result, Run, TaskpError, verify_script
from taskp.events import Event, HookStarted, Output
from taskp.process import Cancel, Streams
from taskp.shell import preview
from taskp_hooks import GLOBAL_PHASES
from taskp_hooks.commands import Hook, global_hooks, skill_hooks
from taskp_hooks.output_file import output_file

IN_GLOBAL_HOOK = "TASKP_IN_GLOBAL_HOOK"
ERROR_LIMIT = 1024
# A run that only waits for a person has neither succeeded nor failed.
_LAST_PHASE = {"success": "on_success", "failed": "on_failure", "stopped": ""}
_OUTCOME_VARIABLES = ("TASKP_STATUS", "TASKP_DURATION_MS", "TASKP_ERROR")


class _NotStartedError(TaskpError):
    """A hook was refused as a whole, such as for a value that is unavailable."""


class Phases:
    """The hooks of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._hooks = list(skill_hooks(run.workspace, run.skill))
        if not run.workspace.env.get(IN_GLOBAL_HOOK):
            self._hooks += [
                h for phase in GLOBAL_PHASES for h in global_hooks(run.workspace, phase)
            ]
        self._file: BinaryIO | None = None
        self._unended_step: int | None = None
        # The output file contains stdout alone.
        run.separate_streams |= any(hook.phase != "before" for hook in self._hooks)

    def verify(self) -> Iterator[tuple[str, str]]:
        """Refuse now a value that a hook could not take, and describe the hooks for a plan."""
        for hook in self._hooks:
            if self._missing(hook):
                yield _label(hook), f"(awaits {', '.join(self._missing(hook))})"
            elif (parts := self._run.render(hook.template)) is not None:
                verify_script(self._run, parts, after_steps=hook.phase != "before")
                yield _label(hook), preview(parts)

    def surround(self) -> Generator[None, Result, Result]:
        """Run `before`, yield for the steps, then run the rest."""
        run = self._run
        if run.error or run.cancel.is_set:  # It never began, so there is nothing to clean up.
            self._hooks = [hook for hook in self._hooks if hook.phase not in ("before", "after")]
        with output_file(run.workspace.env) as file:
            self._file = file
            variables = {"TASKP_OUTPUT_FILE": file.name}
            for hook in self._select("before"):
                if error := self._report(hook, self._execute(hook, variables, run.cancel)):
                    run.stop(error)
                    for each in self._select("before"):
                        run.variables.withhold(each.template.text, "a before hook failed")
                    break
            try:
                result = yield
            except Exception as crash:
                self._finish(variables, TaskpError(str(crash) or "failed"), 0)
                raise
            finally:
                self._file = None
            error = self._finish(variables, result.error, result.duration_ms)
        return replace(result, error=error)

    def observe(self, event: Event) -> None:
        """Copy the steps' stdout to the output file, each step starting on a new line."""
        if self._file and isinstance(event, Output) and event.stream == "stdout" and event.data:
            joint = b"" if self._unended_step in (None, event.step) else b"\n"
            self._unended_step = None if event.data.endswith(b"\n") else event.step
            rest = memoryview(joint + event.data)
            while rest:
                rest = rest[self._file.write(rest) :]

    def _finish(
        self, variables: Mapping[str, str], error: TaskpError | None, duration_ms: int
    ) -> TaskpError | None:
        """Run the hooks for this outcome. Returns the error, naming those that could not start."""
        run = self._run
        status = error.status if error else "success"
        outcome = {
            **variables,
            "TASKP_STATUS": status,
            "TASKP_DURATION_MS": str(duration_ms),
            "TASKP_ERROR": run.secrets.mask(str(error or "")).replace("\0", "")[:ERROR_LIMIT],
        }
        # The signal that ended the steps must not end their clean-up; another one does.
        cancel = Cancel(run.cancel, fresh=True)
        for hook in [*self._select("after"), *self._select(_LAST_PHASE[status])]:
            if cancel.is_set:
                break
            failure = self._report(hook, self._execute(hook, outcome, cancel))
            if error and isinstance(failure, _NotStartedError):
                error = error.followed_by(failure)
            elif failure:
                run.notify(str(failure.problems[0]), "warning")
        return error

    def _report(self, hook: Hook, failure: TaskpError | None) -> TaskpError | None:
        """List a hook in the result's JSON form."""
        self._run.extra.setdefault("hooks", []).append(
            {
                "phase": hook.phase,
                "line": hook.place.line if hook.place else None,
                "status": failure.status if failure else "success",
                "error": self._run.secrets.mask(failure.message) if failure else None,
            }
        )
        return failure

    def _select(self, phase: str) -> Sequence[Hook]:
        return [hook for hook in self._hooks if hook.phase == phase]

    def _missing(self, hook: Hook) -> Sequence[str]:
        return [name for name in hook.template.names if name not in self._run.values]

    def _execute(
        self, hook: Hook, variables: Mapping[str, str], cancel: Cancel
    ) -> TaskpError | None:
        run, frontend = self._run, self._run.frontend
        if missing := self._missing(hook):
            message = f"the {_label(hook)} did not run, since {missing[0]} was never captured"
            hint = "none of its lines ran. Put what must always run in a list entry of its own."
            return _NotStartedError(message, place=hook.place, hint=hint)
        env = {k: v for k, v in run.environment().items() if k not in _OUTCOME_VARIABLES}
        env |= {**variables, "TASKP_HOOK_PHASE": hook.phase}
        if hook.place is None:
            # The skill is over by now, so a hook that runs it again is not a cycle.
            lineage: Lineage = run.descent()._replace(skills=[(run.skill.ref, "")])
            env |= {IN_GLOBAL_HOOK: "1", **lineage.to_environment()}
        sink = run.side_output()
        timeout_ms = run.workspace.config["cli.command_timeout_ms"]
        try:
            parts = run.render(hook.template) or []
            detail = preview(parts)
            run.approve(Approval("step", f"the {_label(hook)}", detail, "bash", required=False))
            run.emit(HookStarted(run, hook.phase, hook.place is None))
            launch = Launch(
                "hook",
                cwd=run.cwd,
                env=env,
                # Piped input belongs to the steps.
                streams=Streams(
                    sink,
                    None if run.shares_stderr else sink,
                    frontend.stdin and os.isatty(0),
                    frontend.terminal,
                ),
                cancel=cancel,
                timeout_ms=timeout_ms,
            )
            ended = run.shell(parts, launch).exit
        except RefusedError as error:
            return error
        except TaskpError as error:
            return _NotStartedError(error.message, place=error.place or hook.place, hint=error.hint)
        finally:
            sink.flush()
        stop = run.stopped_child()
        if not (ended.code or ended.timed_out):
            return None
        if stop:
            return RefusedError(f"the {_label(hook)}: {stop.message}")
        why = f"timed out after {timeout_ms} ms" if ended.timed_out else f"exit status {ended.code}"
        return TaskpError(f"the {_label(hook)} failed: {why}", place=hook.place)


def _label(hook: Hook) -> str:
    return f"{hook.phase} hook" if hook.place else f"global {hook.phase} hook"
