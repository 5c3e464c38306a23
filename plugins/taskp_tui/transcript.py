"""A run's events, as the text that scrolls by."""

from __future__ import annotations

import codecs
import time
from collections.abc import Iterable

from taskp import Run, events
from taskp.cli import duration
from taskp.model_events import ModelText, Said, ToolFinished, ToolStarted, TurnStarted
from taskp_tui.pager import Item, Pager, Prose
from taskp_tui.text import ACCENT, BAD, BOLD, DIM, GOOD, WARNING, one_line, styled_lines

LONGEST_LINE = 4000
RESULT_LINES = 3


class _Stream:
    """One step's stdout or stderr as text, with no secret in it."""

    def __init__(self, run: Run) -> None:
        self._mask = run.secrets.stream()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, data: bytes) -> str:
        return self._decoder.decode(self._mask.feed(data))

    def flush(self) -> str:
        return self._decoder.decode(self._mask.flush(), final=True)


class Transcript:
    """Takes events from any thread."""

    def __init__(self) -> None:
        self.pager = Pager(follows=True)
        self.model = ""
        self.attempts: dict[int, tuple[int, float]] = {}
        """Of each step that has started: its attempt, and when the first began."""
        self.positions: dict[int, int] = {}
        """Where each step's output starts in the pager."""
        self._streams: dict[tuple[int | None, str], _Stream] = {}
        self._writer: int | None = None
        self._open_line = ""
        """Output that has no line end yet. It is the pager's last item too."""
        self._answers: dict[int, Prose] = {}

    def note(self, lines: Iterable[Item]) -> None:
        """Add something of taskp's own."""
        with self.pager.lock:
            self._open_line = ""
            self.pager.items += lines
            self.pager.add_output(())

    def take(self, event: events.Event) -> None:
        """Add what an event says."""
        run = event.run
        with self.pager.lock:
            match event:
                case events.Output(markdown=False):
                    key = event.step, event.stream
                    stream = self._streams.get(key) or self._streams.setdefault(key, _Stream(run))
                    self._write(event.step, stream.feed(event.data))
                case events.Output() if run.parent or event.step not in self._answers:
                    self.note([(), answer := Prose(), ()])
                    answer.add(run.secrets.mask(event.data.decode(errors="replace")))
                case events.StepStarted() if run.parent:
                    self._say(run, f"{run.label}: {run.steps[event.step].title}", DIM)
                case events.StepStarted():
                    self._begin(event)
                case events.UndoStarted():
                    title = one_line(run.steps[event.step].title)
                    self._say(run, f"[undo {event.step + 1}/{len(run.steps)}] {title}", WARNING)
                case events.StepFinished() | events.UndoFinished() if not run.parent:
                    self._flush(event.result.index)
                case events.RunFinished() if not run.parent or run.request.is_need:
                    self._flush(None)
                    if run.skipped:
                        self._say(run, f"{run.label} is {run.skipped}", GOOD)
                case events.Notice(_, text, "warning"):
                    self._say(run, f"warning: {text}", WARNING)
                case events.Notice(_, text, "info" | "hint"):
                    self._say(run, text, DIM)
                case events.Decided(_, approval, granted, "user"):
                    verdict, style = ("approved", GOOD) if granted else ("declined", BAD)
                    self._say(run, f"{verdict}: {approval.title}", style)
                case _:
                    self._take_from_model(event)

    def _take_from_model(self, event: events.Event) -> None:
        run = event.run
        is_own = not run.parent and "output_schema" not in run.skill.settings
        match event:
            case TurnStarted():
                self.model = event.model
                if is_own and (void := self._answers.pop(event.step, None)) and void.is_open:
                    self.pager.items = [Prose() if i is void else i for i in self.pager.items]
            case ModelText(reasoning=False) if is_own:
                if event.step not in self._answers:
                    self.note([(), self._answers.setdefault(event.step, Prose()), ()])
                self._answers[event.step].add(event.text)
            case Said() if is_own and event.step in self._answers:
                self._answers[event.step].is_open = False
            case ToolStarted():
                self._say(run, f"→ {one_line(event.summary)}", ACCENT)
            case ToolFinished():
                lines = event.text.strip().split("\n")
                mark, style = ("✗", BAD) if event.failed else ("✓", GOOD)
                shown = lines[-RESULT_LINES:] if event.failed else lines[:RESULT_LINES]
                more = f", {len(lines)} lines" if len(lines) > RESULT_LINES else ""
                self._say(
                    run, f"  {mark} {event.name} ({duration(event.duration_ms)}{more})", style
                )
                self._say(run, "\n".join(f"    {line[:200]}" for line in shown), DIM)

    def _say(self, run: Run, text: str, style: str) -> None:
        margin = ("", "  " * len(run.lineage.skills) if run.parent else "")
        self.note([margin, *line] for line in styled_lines(text, style) if text.strip())

    def _begin(self, event: events.StepStarted) -> None:
        step, steps = event.step, event.run.steps
        self._flush(step)
        self._answers.pop(step, None)
        self.attempts[step] = event.attempt, self.attempts.get(step, (0, time.monotonic()))[1]
        self.positions.setdefault(step, self.pager.end)
        if len(steps) > 1 or event.attempt > 1:
            again = f" (attempt {event.attempt})" if event.attempt > 1 else ""
            title = one_line(steps[step].title)
            self.note([[(DIM, f"[{step + 1}/{len(steps)}] "), (BOLD, title), (DIM, again)]])

    def _flush(self, step: int | None) -> None:
        for key in [key for key in self._streams if key[0] in (step, None)]:
            self._write(key[0], self._streams.pop(key).flush())

    def _write(self, step: int | None, text: str) -> None:
        if not text:
            return
        if self._open_line and step == self._writer:
            self.pager.retract()
            text = self._open_line + text
        lines = text.split("\n")
        if max(map(len, lines)) > LONGEST_LINE:
            lines = [piece for line in lines for piece in _pieces(line)]
        self._writer, self._open_line = step, lines[-1]
        self.pager.add_output(lines if self._open_line else lines[:-1])


def _pieces(line: str) -> list[str]:
    """A long line as short ones, less the states of a progress bar that it has written over."""
    if len(line) > LONGEST_LINE:
        line = line[line.rfind("\r", 0, -LONGEST_LINE // 4) + 1 :]
    return [line[at : at + LONGEST_LINE] for at in range(0, len(line) or 1, LONGEST_LINE)]
