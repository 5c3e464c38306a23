"""Owning the process for a run: its signals, its terminal and its exit code."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from taskp.cli.console import STDOUT, paint, print_json, write_out
from taskp.cli.reporter import ConsoleFrontend
from taskp.cli.signals import end_by_signal
from taskp.engine.lifecycle import execute
from taskp.engine.request import Request
from taskp.engine.result import Result
from taskp.engine.step_context import ReaderLeftError
from taskp.errors import TaskpError
from taskp.process import Cancel
from taskp.project.workspace import Workspace

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def run_in_console(
    workspace: Workspace,
    request: Request,
    *,
    json: bool = False,
    no_input: bool = False,
    verbose: bool = False,
    quiet: bool = False,
) -> int:
    """Run a request as `taskp run` does, and return the exit code."""
    with console_run(workspace, json=json, no_input=no_input, verbose=verbose, quiet=quiet) as (
        frontend,
        cancel,
    ):
        result = execute(request, workspace, frontend, cancel)
        if json:
            print_json(result.to_json())
        elif result.status == "planned":
            _print_plan(result.output)
        _close(result, frontend, workspace)
    return result.exit_code


@contextmanager
def console_run(
    workspace: Workspace,
    *,
    json: bool = False,
    no_input: bool = False,
    verbose: bool = False,
    quiet: bool = False,
) -> Iterator[tuple[ConsoleFrontend, Cancel]]:
    """A front end on this terminal, and a Cancel that signals set.

    If a signal came, the process ends by it when the block does. With `json`, stdout is left to
    the caller.
    """
    cancel = Cancel()
    frontend = ConsoleFrontend(cancel, json=json, no_input=no_input, verbose=verbose, quiet=quiet)

    def stop(number: int, _: Any) -> None:
        # A hang-up or SIGTERM often arrives twice; only a second Ctrl-C means "kill it now".
        if number == signal.SIGINT or not cancel.is_set:
            cancel.set(number)

    def suspend(*_: Any) -> None:
        assert frontend.terminal
        with frontend.terminal.paused():
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, suspend)

    handlers: dict[int, Any] = dict.fromkeys(STOP_SIGNALS, stop)
    handlers |= {signal.SIGTSTP: suspend} if frontend.terminal else {}
    with ExitStack() as stack:
        for number, handler in handlers.items():
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        stack.callback(frontend.close)
        try:
            yield frontend, cancel
        except TaskpError:
            if not cancel.is_set:
                raise
    if cancel.signal:
        # While a step held the terminal, whoever called us never saw the Ctrl-C.
        end_by_signal(
            cancel.signal, whole_group=bool(frontend.terminal and frontend.terminal.interrupted)
        )


def _print_plan(plan: str) -> None:
    """Headings start in the first column, and all else is indented."""
    lines = (paint(line, "bold" if line[:1].strip() else None, STDOUT) for line in plan.split("\n"))
    write_out("\n".join(lines).encode(errors="replace"))


def _close(result: Result, frontend: ConsoleFrontend, workspace: Workspace) -> None:
    if isinstance(result.error, ReaderLeftError):
        return
    if result.error:
        from taskp.cli.problems import report_error

        report_error(workspace, result.error)
    frontend.print_hints()
