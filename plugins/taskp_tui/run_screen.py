"""Watching a run: its steps, its output, its questions and how it ended."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from prompt_toolkit.buffer import Buffer

from taskp import Request, Run
from taskp.cli import duration
from taskp_tui.command_line import command_line
from taskp_tui.dialog import Dialog
from taskp_tui.job import Job
from taskp_tui.screen import Keys, Screen, spinner
from taskp_tui.text import (
    ACCENT,
    BAD,
    BOLD,
    DIM,
    GOOD,
    POINTER,
    WARNING,
    Line,
    clip,
    indented,
    key_help,
    one_line,
    rule,
    spread,
    window_start,
    wrap,
)

if TYPE_CHECKING:
    from taskp_tui.app import App

MARKS = {
    "success": (GOOD, "✓"),
    "failed": (BAD, "✗"),
    "cancelled": (WARNING, "■"),
    "stopped": (WARNING, "■"),
    "skipped": (DIM, "–"),
}
UNDO_MARKS = {"success": ((WARNING, "↶"), "undone"), "failed": (MARKS["failed"], "undo failed")}
COMMAND_ROWS = 3


class RunScreen(Screen):
    """Starts the request at once. With `can_edit`, its form lies under this screen."""

    def __init__(self, app: App, request: Request, *, can_edit: bool, eager: bool) -> None:
        self._app, self._request, self._can_edit = app, request, can_edit
        self._chosen: int | None = None
        self._command = ""
        self._job = app.job = Job(app, request, eager=eager)

    @property
    def buffer(self) -> Buffer | None:
        return dialog.field.buffer if (dialog := self._dialog) else None

    @property
    def is_moving(self) -> bool:
        return not self._job.is_over

    @property
    def _dialog(self) -> Dialog | None:
        dialog = self._job.dialog
        return dialog if dialog and not dialog.closed.is_set() else None

    def keys(self) -> Keys:
        app, job = self._app, self._job
        if dialog := self._dialog:
            return {**dialog.keys(), "c-c": job.interrupt}
        keys = {
            **job.transcript.pager.keys(),
            **dict.fromkeys(("end", "G"), self._follow),
            "tab": lambda: self._jump(1),
            "s-tab": lambda: self._jump(-1),
        }
        if not job.is_over:
            return {**keys, "c-c": job.interrupt, "t": job.handoff.force}
        # One Ctrl-C too many must not take the cancelled run's output away.
        quitting = ("escape", "q") if job.cancel.is_set else ("escape", "q", "c-c")
        return {
            **keys,
            **dict.fromkeys(quitting, lambda: app.quit(self._equivalent())),
            **({"r": self._resume} if job.can_resume else {}),
            **({"e": app.back} if self._can_edit else {}),
            "enter": app.go_home,
        }

    def draw(self, width: int, height: int) -> Sequence[Line]:
        job, dialog, is_over = self._job, self._dialog, self._job.is_over
        run, pager = job.run, job.transcript.pager
        facts = " · ".join(filter(None, [job.transcript.model, run.session_id if run else ""]))
        name = [(BOLD, f" {one_line(str(self._request.skill))}")]
        top = [spread(name, clip([(DIM, f"{one_line(facts)} ")], width * 3 // 4), width)]
        command = self._command_rows(width) if is_over else []
        box = dialog.draw(width, height - 2) if dialog else []
        above = height - 1 - len(command) - (len(box) or 1)
        if run and above > 5:
            top += self._steps(run, width, min(height // 3, above // 2))
        if (room := above - len(top)) > 0:
            dropped = f"{pager.dropped:,} earlier lines not kept" if pager.dropped else ""
            top += [rule(width, note=dropped), *pager.draw(width, room - 1)]
        box = box or [rule(width, self._status(), pager.remainder())]
        return [*top, *box, *command, key_help(self._help(), width)]

    def _steps(self, run: Run, width: int, height: int) -> list[Line]:
        reached = max([*self._job.transcript.attempts, *run.results], default=0)
        first = window_start(
            reached if self._chosen is None else self._chosen, len(run.steps), height
        )
        return [self._step(run, at, width) for at in range(len(run.steps))[first : first + height]]

    def _step(self, run: Run, at: int, width: int) -> Line:
        attempt, began = self._job.transcript.attempts.get(at, (0, 0.0))
        if result := run.results.get(at):
            mark, style = MARKS[result.status], DIM if result.status == "skipped" else ""
            facts = [] if result.status == "success" else [str(result.status)]
            facts += [duration(result.duration_ms)] if result.attempts else []
            if undo := next((each for each in run.undone if each.index == at), None):
                mark, fact = UNDO_MARKS.get(undo.status, (mark, ""))
                facts[:0] = [fact] if fact else []
        elif attempt and not self._job.is_over:
            mark, style, facts = (ACCENT, spinner()), BOLD, [_since(began)]
        elif self._dialog and at == len(run.results) and not run.steps[at].lane:
            mark, style, facts = (ACCENT, "?"), BOLD, ["waiting"]
        else:
            mark, style, facts = (DIM, "○"), DIM, []
        facts[:0] = [f"attempt {attempt}"] if attempt > 1 else []
        number = f" {at + 1:>{len(str(len(run.steps)))}} "
        title = one_line(run.steps[at].title) or run.steps[at].kind
        margin = (ACCENT, POINTER[1][0] if at == self._chosen else " ")
        left = [margin, mark, (DIM, number), (style, title)]
        return spread(left, [(DIM, " · ".join(facts) + " ")], width)

    def _status(self) -> Line:
        job = self._job
        if not job.is_over:
            doing = "stopping" if job.cancel.is_set else "running"
            return [(ACCENT, f"{spinner()} {doing} {_since(job.run.started) if job.run else ''}")]
        if job.result is None:
            return [(f"{BAD} {BOLD}", "✗ not started")]
        style, mark = MARKS[job.result.status]
        word = "done" if job.result.ok else job.result.status
        return [
            (f"{style} {BOLD}", f"{mark} {word}"),
            ("", f" in {duration(job.result.duration_ms)}"),
        ]

    def _equivalent(self) -> str:
        if not self._command and self._job.run:
            self._command = command_line(self._job.run)
        return self._command

    def _command_rows(self, width: int) -> list[Line]:
        if not (command := self._equivalent()):
            return []
        rows = wrap([(DIM, "$ "), ("", command[: width * (COMMAND_ROWS + 1)])], width - 2)
        cut = [[(DIM, "… Esc prints it whole")]] if len(rows) > COMMAND_ROWS else []
        return indented([*rows[: COMMAND_ROWS - len(cut)], *cut])

    def _help(self) -> list[tuple[str, str]]:
        job = self._job
        if dialog := self._dialog:
            return [*dialog.help, ("Ctrl-C", "cancel run")]
        moving = [("↑↓", "scroll"), ("Tab", "step")]
        moving += [("End", "follow")] if job.transcript.pager.remainder() else []
        if not job.is_over:
            stop = ("Ctrl-C", "kill" if job.cancel.is_set else "cancel")
            return [stop, *moving, ("t", "hand over terminal")]
        again = [("r", "resume")] if job.can_resume else []
        if self._can_edit:
            again.append(("e", "edit inputs"))
        return [*again, ("Enter", "skills"), ("Esc", "quit"), *moving]

    def _jump(self, by: int) -> None:
        transcript = self._job.transcript
        if steps := sorted(transcript.positions.copy()):
            at = steps.index(self._chosen) + by if self._chosen in steps else min(by, 0)
            self._chosen = steps[at % len(steps)]
            transcript.pager.show(transcript.positions[self._chosen])

    def _follow(self) -> None:
        self._chosen = None
        self._job.transcript.pager.show(None)

    def _resume(self) -> None:
        self._equivalent()  # A resumed run's request no longer holds the inputs.
        self._follow()
        earlier = self._job
        eager = earlier.handoff.eager or earlier.handoff.came_late
        self._job = self._app.job = Job(self._app, self._request, earlier, eager=eager)


def _since(began: float) -> str:
    minutes, seconds = divmod(int(time.monotonic() - began), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
