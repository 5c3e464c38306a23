"""A model at work, on the command line: tool lines, a spinner and streamed Markdown."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import RLock, Thread
from typing import TYPE_CHECKING

from taskp import events
from taskp.cli import STDERR, STDOUT, harmless, paint, show, write_error, write_out
from taskp.model_events import ModelText, Said, ToolFinished, ToolStarted, TurnStarted

if TYPE_CHECKING:
    from taskp import Run
    from taskp.cli import ConsoleFrontend
    from taskp_agent.markdown_stream import MarkdownStream

FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAME_SECONDS = 0.1
RESULT_LINES = 10
HINT_LINES = 2


class ModelView:
    """Prints lines for good, and on a terminal redraws what is unfinished below them."""

    def __init__(self, frontend: ConsoleFrontend) -> None:
        self._frontend, self._verbose, self._quiet = frontend, frontend.verbose, frontend.quiet
        capable = os.environ.get("TERM") != "dumb"
        self._on_screen = not frontend.json and os.isatty(STDOUT)
        self._renders = capable and self._on_screen
        self._spins = capable and not self._quiet and os.isatty(STDERR)
        self._lock = RLock()
        self._markdown: MarkdownStream | None = None
        self._streamed = False
        self._activity = ""
        self._since = 0.0
        self._drawn = {STDOUT: 0, STDERR: 0}
        self._ticking = False

    def show(self, event: events.Event) -> bool:
        """Take any event of the run. False: the caller is to show it, on a screen that is clear."""
        with self._lock:
            match event:
                case TurnStarted():
                    self._settle()
                    self._streamed = False
                    self._busy(event.model)
                case ModelText(reasoning=False) if self._streams(event.run, event.step):
                    self._stream().add(event.text)
                    self._streamed = True
                    self._busy(self._activity)
                case ModelText():
                    pass
                case Said():
                    self._said(event)
                case ToolStarted():
                    self._line(event.run, f"→ {event.summary}", "cyan")
                    self._busy(event.name)
                case ToolFinished():
                    self._result(event)
                case events.Output(markdown=True) if self._renders:
                    if not self._streamed:
                        self._stream().add(event.data.decode())
                    self.close()
                    self._streamed = False
                case events.Output(markdown=True) if self._on_screen:
                    show(harmless(event.data.decode().removesuffix("\n")))
                case events.Decided() | events.ProcessStarted():
                    return False
                case _:
                    self.close()
                    return False
        return True

    def close(self) -> None:
        """Finish what is on the screen, and draw nothing until the model next does something."""
        with self._lock:
            self._activity = ""
            self._settle()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep the screen clear for a question. Other threads' events wait."""
        with self._lock:
            self._settle()
            yield

    def _streams(self, run: Run, step: int) -> bool:
        own = not (run.parent or run.steps[step].quiet or run.steps[step].lane)
        return self._renders and own and "output_schema" not in run.skill.settings

    def _stream(self) -> MarkdownStream:
        if not self._markdown:
            from taskp_agent.markdown_stream import MarkdownStream

            self._markdown = MarkdownStream()
        return self._markdown

    def _said(self, event: Said) -> None:
        message = event.message
        if message["role"] != "assistant":
            return
        if self._verbose:
            thought = message.get("reasoning_content") or message.get("reasoning") or ""
            self._line(event.run, str(thought).strip(), "dim")
        if message.get("tool_calls") and not self._streams(event.run, event.step):
            self._line(event.run, message["content"].strip(), "dim")

    def _result(self, event: ToolFinished) -> None:
        if event.failed or self._verbose:
            lines = event.text.strip().split("\n")
            shown = lines[:RESULT_LINES] if self._verbose else lines[-HINT_LINES:]
            text = "\n".join(f"  {line[:200]}" for line in shown)
            self._line(event.run, text, "yellow" if event.failed else "dim")

    def _line(self, run: Run, text: str, style: str) -> None:
        if text and not self._quiet:
            self._settle()
            indent = "  " * len(run.lineage.skills)
            self._frontend.line(indent + text.replace("\n", f"\n{indent}"), style)

    def _busy(self, activity: str) -> None:
        if activity != self._activity:
            self._activity, self._since = activity, time.monotonic()
        if not self._ticking and (self._spins or self._markdown):
            self._ticking = True
            Thread(target=self._tick, daemon=True).start()

    def _tick(self) -> None:
        while True:
            time.sleep(FRAME_SECONDS)
            with self._lock, suppress(OSError):
                if not (self._activity or self._markdown):
                    self._ticking = False
                    return
                self._draw()

    def _draw(self) -> None:
        if self._markdown:
            if self._markdown.has_news:
                done, unfinished = self._markdown.take()
                # What has scrolled off the screen could not be erased again.
                self._redraw(STDOUT, done, unfinished[1 - _size(STDOUT).lines :])
        elif self._spins:
            seconds = time.monotonic() - self._since
            text = f"{FRAMES[int(seconds / FRAME_SECONDS) % len(FRAMES)]} {self._activity}"
            text = " ".join(f"{text} {seconds:.0f} s".split())[: _size(STDERR).columns // 2]
            write_error(f"\r\x1b[K{paint(text, 'dim')}\r".encode())
            self._drawn[STDERR] = 1

    def _settle(self) -> None:
        """Erase the spinner, and print the rest of the Markdown for good."""
        markdown, self._markdown = self._markdown, None
        with suppress(OSError):
            self._redraw(STDOUT, markdown.finish() if markdown else [], [])

    def _redraw(self, descriptor: int, done: list[str], unfinished: list[str]) -> None:
        if self._drawn[STDERR]:
            self._drawn[STDERR] = 0
            write_error(b"\r\x1b[K")
        erase = f"\x1b[{self._drawn[descriptor]}F\x1b[J" if self._drawn[descriptor] else ""
        self._drawn[descriptor] = len(unfinished)
        write_out((erase + "".join(f"{line}\n" for line in done + unfinished)).encode(), descriptor)


def _size(descriptor: int) -> os.terminal_size:
    columns, lines = os.get_terminal_size(descriptor)
    return os.terminal_size((columns or 80, lines or 24))
