"""The TUI as a front end: one run, in a thread of its own."""

from __future__ import annotations

import signal
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from taskp import (
    Approval,
    Frontend,
    Question,
    RefusedError,
    Request,
    Result,
    Run,
    Workspace,
    events,
    execute,
)
from taskp.process import Cancel
from taskp_tui.background import Work
from taskp_tui.dialog import Dialog
from taskp_tui.entries import has_history
from taskp_tui.handoff import TerminalHandoff
from taskp_tui.text import ACCENT, WARNING, error_lines, styled_lines
from taskp_tui.transcript import Transcript

if TYPE_CHECKING:
    from taskp_tui.app import App


class Job(Frontend):
    """Runs a request, or resumes the run of an `earlier` job. `eager` goes to TerminalHandoff."""

    name = "tui"
    text_inputs = shared_options = True
    stdin = True
    pty = True
    output_limit = 0

    def __init__(
        self, app: App, request: Request, earlier: Job | None = None, *, eager: bool
    ) -> None:
        self._app = app
        self.transcript: Transcript = earlier.transcript if earlier else Transcript()
        self.run: Run | None = earlier.run if earlier else None
        self.can_resume: bool = earlier is not None
        self.result: Result | None = None
        """None when it has ended means that it was refused before it started."""
        self.dialog: Dialog | None = None
        self.cancel = Cancel(app.stopping)
        self.handoff = TerminalHandoff(app, eager=eager)
        self.terminal = self.handoff.terminal
        self._workspace = app.workspace(self._warn)
        self.work = Work(lambda: self._carry_out(request))
        self.work.then(app.refresh)

    @property
    def is_over(self) -> bool:
        """Whether the run has ended, hooks and all."""
        return self.work.wait(0)

    def interrupt(self) -> None:
        """What Ctrl-C does: ask the run to stop, and the second time kill it."""
        self.cancel.set(signal.SIGINT)

    def ask(self, question: Question) -> str | None:
        answer = self._put(Dialog("Question", question, self._workspace.cwd))
        if answer is None:
            # None would mean "not interactive", and a default would be taken as the answer.
            raise RefusedError("the user declined to answer")
        return answer

    def approve(self, approval: Approval) -> bool | None:
        question = Question(approval.question, widget="toggle", default="false")
        title = "Manual step" if approval.kind == "manual" else "Approval"
        detail = "\n\n".join(filter(None, (approval.prose, approval.detail)))
        return self._put(Dialog(title, question, self._workspace.cwd, detail)) == "true"

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Output):
            self.transcript.take(self.handoff.pass_on(event))
            return
        self.handoff.notice(event)
        self.transcript.take(event)
        if isinstance(event, events.RunStarted) and not event.run.parent:
            self.transcript.attempts.clear()
            self.run = event.run

    def _put(self, dialog: Dialog) -> str | None:
        self.handoff.take_back()
        self.dialog = dialog
        self._app.refresh()
        with self.cancel.on_cancel(dialog.closed.set):
            dialog.closed.wait()
        self.dialog = None
        return dialog.answer

    def _warn(self, text: str) -> None:
        self.transcript.note(styled_lines(f"warning: {text}", WARNING))

    def _carry_out(self, request: Request) -> None:
        error: Exception | None
        try:
            with self._request(request) as (request, workspace):
                self.result = execute(request, workspace, self, self.cancel)
                error = self.result.error
            if self.run and has_history(workspace):
                from taskp_history import can_resume

                self.can_resume = can_resume(self.run)
        except Exception as refusal:
            error = refusal
        if error and not self.cancel.is_set:
            gap = [()] if self.transcript.pager.end else []
            self.transcript.note([*gap, *error_lines(error, self._workspace.cwd)])
            if self.handoff.came_late and self.can_resume:
                hint = "It may need the terminal from its start. Press r to give it that."
                self.transcript.note(styled_lines(hint, ACCENT))
        self.handoff.take_back()

    def _request(self, request: Request) -> AbstractContextManager[tuple[Request, Workspace]]:
        if self.run is None:
            return nullcontext((request, self._workspace))
        from taskp_history import resuming

        self.transcript.note([()])
        # History never saves a password, but this process still knows it.
        values = self.run.values
        passwords = {
            name: given
            for name, given in request.inputs.items()
            if name in values and values[name].secret
        }
        return resuming(self._workspace, self.run.id, self, inputs=passwords)
