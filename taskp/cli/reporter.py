"""The command line as a front end: output on stdout, all else on stderr."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, TypeVar

from taskp import events
from taskp.cli.console import STDERR, STDOUT, duration, say, write_error, write_out
from taskp.errors import TaskpError
from taskp.frontend import OUTPUT_LIMIT, Approval, Frontend, Question
from taskp.plan import StepResult
from taskp.process import Cancel, Terminal
from taskp.running import Run

if TYPE_CHECKING:
    from taskp.cli.model_view import ModelView

T = TypeVar("T")
STDIN = 0


class ConsoleFrontend(Frontend):
    """Asks on the terminal if there is one, and reports progress."""

    name = "cli"
    stdin = True

    def __init__(
        self, cancel: Cancel, *, json: bool, no_input: bool, verbose: bool, quiet: bool
    ) -> None:
        self._cancel, self._json, self._verbose, self._quiet = cancel, json, verbose, quiet
        self.interactive = not no_input and os.isatty(STDIN) and os.isatty(STDERR)
        self.pty = not json and os.isatty(STDOUT)
        self.terminal = Terminal.open(eager=os.isatty(STDOUT))
        self.share_stderr = os.isatty(STDERR)
        self.output_limit = OUTPUT_LIMIT if json else 0
        self._line_is_open = False
        self._hints: list[str] = []
        self._model_view: ModelView | None = None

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
        if self._model_view and self._model_view.show(event):
            return
        match event:
            case events.Output(stream="stdout") if not self._json:
                write_out(event.data)
                self._line_is_open = self.pty and not event.data.endswith(b"\n")
            case events.Output(stream="stderr"):
                write_error(event.data)
                self._line_is_open = not event.data.endswith(b"\n")
            case events.StepStarted():
                self._step_started(event)
            case events.StepFinished(run, result):
                self._step_finished(run, result)
            case events.Notice(_, text, "warning"):
                self.line(f"warning: {text}", "yellow")
            case events.Notice(run, text, "hint") if not run.parent:
                self._hints.append(text)
            case events.Notice(run, text, level) if level == "info" or self._verbose:
                self._progress(run, text, "dim")
            case events.RunStarted(run) if self._verbose:
                self._progress(run, f"{run.skill.ref}: {run.skill.path}, run {run.id}", "dim")
            case events.RunFinished(run, result) if result.ok:
                self._progress(run, f"✓ {result.skill} ({duration(result.duration_ms)})", "green")
            case events.RunFinished():
                self._end_line()
            case _ if type(event).__module__ == "taskp.model_events" and not self._model_view:
                from taskp.cli.model_view import ModelView

                self._model_view = ModelView(
                    self, json=self._json, verbose=self._verbose, quiet=self._quiet
                )
                self._model_view.show(event)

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
        if self._model_view:
            self._model_view.pause()

    def _prompt(self, prompt: Callable[[], T]) -> T:
        try:
            with self._model_view.paused() if self._model_view else nullcontext():
                self._end_line()
                return prompt()
        except (KeyboardInterrupt, EOFError):
            if not self._cancel.is_set:
                self._cancel.set(signal.SIGINT)
            raise TaskpError("interrupted") from None

    def _end_line(self) -> None:
        if self._line_is_open:
            self._line_is_open = False
            write_error(b"\n")

    def _progress(self, run: Run, text: str, style: str) -> None:
        if not self._quiet:
            self.line("  " * len(run.lineage.skills) + text, style)

    def _step_started(self, event: events.StepStarted) -> None:
        run, step = event.run, event.run.steps[event.step]
        if len(run.steps) > 1 or self._verbose:
            again = f" (attempt {event.attempt})" if event.attempt > 1 else ""
            self._progress(run, f"[{event.step + 1}/{len(run.steps)}] {step.title}{again}", "bold")
        if self._verbose:
            from taskp.preview import describe_step, render_step

            self._progress(
                run, describe_step(run, step, render_step(run, step) or []).rstrip(), "dim"
            )

    def _step_finished(self, run: Run, result: StepResult) -> None:
        if result.status == "skipped":
            self._progress(
                run, f"[{result.index + 1}/{len(run.steps)}] {result.title}: skipped", "dim"
            )
        elif result.error and result.status == "failed" and run.request.force:
            self.line(f"{result.error.message}; going on", "red")
        elif self._verbose:
            self._progress(run, f"{result.status} in {duration(result.duration_ms)}", "dim")
