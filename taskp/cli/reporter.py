"""The command line as a front end: output on stdout, all else on stderr."""

from __future__ import annotations

import errno
import os
import signal
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from threading import Lock
from typing import Protocol, TypeVar

from taskp import events
from taskp.cli.caller import inherited_descriptors, outputs_are_one
from taskp.cli.console import (
    STDERR,
    STDOUT,
    duration,
    escape_log_commands,
    say,
    write_error,
    write_out,
)
from taskp.engine.context import Run
from taskp.engine.result import Result, StepResult
from taskp.errors import TaskpError
from taskp.frontend import OUTPUT_LIMIT, Approval, Frontend, Question
from taskp.plugin.types import ConsoleView
from taskp.process import Cancel, Terminal

T = TypeVar("T")
STDIN = 0
LONG_RUN_MS = 5000


class View(Protocol):
    """What a `ConsoleView` opens."""

    def show(self, event: events.Event) -> bool:
        """Draw an event. Return False, with the screen left clear, to have the console draw it."""

    def paused(self) -> AbstractContextManager[None]:
        """Keep the screen clear while the console asks a question."""

    def close(self) -> None:
        """Finish what is on the screen."""


class ConsoleFrontend(Frontend):
    """Asks on the terminal if there is one, and reports progress."""

    name = "cli"
    has_shell = text_inputs = True
    stdin = True

    def __init__(
        self, cancel: Cancel, *, json: bool, no_input: bool, verbose: bool, quiet: bool
    ) -> None:
        self._cancel = cancel
        self.json = json
        """`--json`: stdout is reserved for the result."""
        self.verbose = verbose
        """`--verbose`: show details."""
        self.quiet = quiet
        """`--quiet`: show no progress."""
        self.interactive = not no_input and os.isatty(STDIN) and os.isatty(STDERR)
        """Whether it can prompt."""
        self.pty = not json and os.isatty(STDOUT)
        self.terminal = Terminal.open(eager=os.isatty(STDOUT))
        self.share_stderr = os.isatty(STDERR)
        self.merge_streams = not json and outputs_are_one()
        self.descriptors = inherited_descriptors()
        self.output_limit = OUTPUT_LIMIT if json else 0
        self._line_is_open = False
        self._hints: list[str] = []
        self._views: dict[str, View] = {}
        self._opening = Lock()

    def ask(self, question: Question) -> str | None:
        if not self.interactive:
            return None
        from taskp.cli.prompts import ask

        return self._prompt(lambda: ask(question, self._cancel))

    def approve(self, approval: Approval) -> bool | None:
        if not self.interactive:
            return None
        from taskp.cli.prompts import approve

        return self._prompt(lambda: approve(approval, self._cancel))

    def show(self, event: events.Event) -> None:
        if (module := type(event).__module__) != events.__name__:
            self._open_view(event.run, module)
        if any(view.show(event) for view in list(self._views.values())):
            return
        match event:
            case events.Output(markdown=True) if not (self.json or _stdout_is_file()):
                write_out(os.fsencode(escape_log_commands(os.fsdecode(event.data))))
            case events.Output(stream="stdout") if not self.json:
                write_out(event.data)
                self._line_is_open = self.pty and not event.data.endswith(b"\n")
            case events.Output(stream="stderr"):
                write_error(event.data)
                self._line_is_open = not event.data.endswith(b"\n")
            case events.StepStarted() | events.UndoStarted():
                self._step_started(event)
            case events.StepFinished(run, result) if not run.skipped:
                self._step_finished(run, result)
            case events.Notice(_, text, "warning"):
                self.line(f"warning: {text}", "yellow")
            case events.Notice(run, text, "hint") if not run.parent:
                self._hints.append(text)
            case events.Notice(run, text, level) if level == "info" or self.verbose:
                self._progress(run, text, "dim")
            case events.RunStarted(run) if self.verbose:
                self._progress(run, f"{run.skill.ref}: {run.skill.path}, run {run.id}", "dim")
            case events.RunFinished(run, result):
                self._run_finished(run, result)

    def line(self, text: str, style: str | None = None) -> None:
        """Print a line on stderr, after ending one that a step left open."""
        self._end_line()
        say(text, style)

    def print_hints(self) -> None:
        """Print what plugins want the user to read last."""
        for hint in self._hints:
            say(hint, "cyan")

    def close(self) -> None:
        """Leave the screen as a shell expects it."""
        for view in self._views.values():
            view.close()

    def _open_view(self, run: Run, module: str) -> None:
        with self._opening:
            if module not in self._views and (
                offer := run.workspace.plugins.find(ConsoleView, module)
            ):
                self._views[module] = offer.open(self)

    def _prompt(self, prompt: Callable[[], T]) -> T:
        try:
            with ExitStack() as stack:
                for view in list(self._views.values()):
                    stack.enter_context(view.paused())
                self._end_line()
                return prompt()
        except (KeyboardInterrupt, EOFError):
            if not self._cancel.is_set:
                self._cancel.set(signal.SIGINT)
            raise TaskpError("interrupted") from None
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            # The terminal has closed. Its SIGHUP comes later, or not at all.
            if not self._cancel.is_set:
                self._cancel.set(signal.SIGHUP)
            raise TaskpError("interrupted") from None

    def _end_line(self) -> None:
        if self._line_is_open:
            self._line_is_open = False
            write_error(b"\n")

    def _progress(self, run: Run, text: str, style: str) -> None:
        if not self.quiet:
            self.line("  " * len(run.lineage.skills) + text, style)

    def _step_started(self, event: events.StepStarted | events.UndoStarted) -> None:
        run, step = event.run, event.run.steps[event.step]
        again = f" (attempt {event.attempt})" if event.attempt > 1 else ""
        if run.undoing:
            place = f"[undo {event.step + 1}/{len(run.steps)}]"
            self._progress(run, f"{place} {step.title}{again}", "yellow")
        elif len(run.steps) > 1 or self.verbose:
            place = f"[{_need(run)}{event.step + 1}/{len(run.steps)}]"
            self._progress(run, f"{place} {step.title}{again}", "bold")
        if self.verbose:
            from taskp.engine.rendering import describe_step, render_step

            self._progress(
                run, describe_step(run, step, render_step(run, step) or []).rstrip(), "dim"
            )

    def _step_finished(self, run: Run, result: StepResult) -> None:
        if result.status == "skipped":
            place = f"[{_need(run)}{result.index + 1}/{len(run.steps)}]"
            self._progress(run, f"{place} {result.title}: skipped", "dim")
        elif result.error and result.status == "failed" and run.request.force:
            self.line(f"{result.error.message}; continuing", "red")
        elif self.verbose:
            self._progress(run, f"{result.status} in {duration(result.duration_ms)}", "dim")

    def _run_finished(self, run: Run, result: Result) -> None:
        if run.skipped:
            self._progress(run, f"✓ {run.label} is {run.skipped}", "green")
            return
        is_long = len(result.steps) > 1 and (self.verbose or result.duration_ms >= LONG_RUN_MS)
        if is_long and not (self.quiet or run.lineage.skills) and os.isatty(STDERR):
            from taskp.cli.summary import run_summary

            self._end_line()
            write_error(f"\n{run_summary(result)}\n\n".encode(errors="replace"))
        if result.ok and run.request.undo != "only":
            self._progress(run, f"✓ {run.label} ({duration(result.duration_ms)})", "green")
        else:
            self._end_line()


def _need(run: Run) -> str:
    """Needs may run in parallel, so their progress lines name them."""
    return f"{run.label} " if run.request.is_need else ""


def _stdout_is_file() -> bool:
    return stat.S_ISREG(os.fstat(STDOUT).st_mode)
