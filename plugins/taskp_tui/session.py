"""Taking the terminal, showing the first frame, and giving the terminal back whatever happens."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from taskp import JSON, TaskpError, Workspace
from taskp.cli import say, write_out
from taskp.process import Cancel
from taskp_tui.background import Work
from taskp_tui.entries import list_entries
from taskp_tui.keyboard import ENTER_SCREEN, LEAVE_SCREEN, STDIN, Keyboard
from taskp_tui.picker_view import PLACEHOLDER, PickerView
from taskp_tui.text import ACCENT, BAD, BOLD, DIM, clip

STDOUT = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
LISTING_SECONDS = 0.05
"""How long the first frame waits for the skills; with a warm cache they come sooner."""

_RESET = "\x1b[0m\x1b[?25h\x1b[?7h\x1b[?2004l"  # Style, cursor, wrapping and paste.


class Session:
    """The TUI's time on the terminal."""

    def __init__(self, workspace: Workspace) -> None:
        # The command line's workspace would print its warnings over the screen.
        self.workspace = Workspace(workspace.cwd, workspace.env)
        self.listing = Work(lambda: list_entries(self.workspace))
        self.stopping = Cancel()
        """Set by a signal that ends taskp."""
        self._outer = workspace
        self.keyboard = Keyboard()
        self._has_drawn = False

    def run(self, options: Mapping[str, JSON]) -> None:
        """Show the TUI until it ends. If a signal ended it, end the process by that signal."""
        exit_message = ""
        # A keystroke must not queue behind a thread that is taking in a flood of output.
        sys.setswitchinterval(0.001)
        with ExitStack() as stack:
            for number in STOP_SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, self._signalled))
            stack.callback(self.keyboard.release)
            stack.push(self._tidy_after_error)
            self._take()
            # These take longer to import than all that came before.
            import asyncio

            from taskp_tui.app import App

            try:
                exit_message = asyncio.run(App(self, options).run())
            except (EOFError, OSError):
                if os.isatty(STDIN):
                    raise
                self._signalled(signal.SIGHUP)
        for warning in self.workspace.warnings:
            self._outer.warn(warning)
        if exit_message:
            say(exit_message, "dim")
        if ending := self.stopping.signal:
            signal.signal(ending, signal.SIG_DFL)
            signal.raise_signal(ending)

    def _take(self) -> None:
        # Keys typed from now on wait for prompt-toolkit.
        self.keyboard.take()
        view = PickerView()
        if self.listing.wait(LISTING_SECONDS):
            view.offer(self.listing.result())
        self._has_drawn = True
        write_out(f"{ENTER_SCREEN}\x1b[2J{self._frame(view)}\x1b[1;3H".encode(errors="replace"))

    def _frame(self, view: PickerView) -> str:
        columns, lines = os.get_terminal_size(STDOUT)
        width, height = columns or 80, lines or 24
        codes = {BOLD: ";1", DIM: ";2"}
        codes |= {} if self.workspace.env.get("NO_COLOR") else {ACCENT: ";36", BAD: ";31"}
        frame = []
        for row, line in enumerate(view.draw(width, height, PLACEHOLDER, lambda *_: ())[:height]):
            frame.append(f"\x1b[{row + 1}H")
            for style, text in clip(line, width):
                frame.append(f"\x1b[0{''.join(codes.get(s, '') for s in style.split())}m{text}")
        return "".join(frame) + "\x1b[0m"

    def _tidy_after_error(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and self._has_drawn:
            with suppress(TaskpError):
                write_out(f"{LEAVE_SCREEN}{_RESET}".encode())

    def _signalled(self, number: int, _: object = None) -> None:
        if not self.stopping.is_set:
            self.stopping.set(number)
