"""The application: a stack of screens, the process's signals, and who has the terminal."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import Layout, Window
from prompt_toolkit.output import create_output

from taskp import JSON, Workspace
from taskp_tui.background import Work
from taskp_tui.canvas import Canvas, Typing, key_bindings
from taskp_tui.keyboard import LEAVE_SCREEN
from taskp_tui.notices import Page, Wait
from taskp_tui.picker import Picker
from taskp_tui.screen import Screen
from taskp_tui.text import error_lines

if TYPE_CHECKING:
    from taskp_tui.job import Job
    from taskp_tui.session import Session

T = TypeVar("T")
FRAME_SECONDS = 0.05
MEND_SECONDS = 0.01


class App:
    """Shows the screen on top of its stack."""

    PATIENCE_SECONDS = 1.0
    """How long keys are held back for a screen that is on its way, so that typing ahead works."""

    def __init__(self, session: Session, options: Mapping[str, JSON]) -> None:
        self.options = options
        self.stopping = session.stopping
        self.job: Job | None = None
        self._session = session
        self._away = AsyncExitStack()
        self._tick: asyncio.TimerHandle | None = None
        self._stack: list[Screen] = []
        self._ui: Application[str] = Application(
            Layout(Window(Canvas(lambda: self._stack[-1]))),
            key_bindings=key_bindings(lambda: {"c-z": self._suspend, **self._stack[-1].keys()}),
            input=Typing(sys.stdin),
            # Not sys.stdout, which is redirected while another thread loads plugins.
            output=create_output(sys.__stdout__),
            full_screen=True,
            include_default_pygments_style=False,
            enable_page_navigation_bindings=False,
            # Polling would redraw over an editor that has the terminal.
            terminal_size_polling_interval=None,
            max_render_postpone_time=None,
            before_render=self._keep_moving,
        )
        # How long Esc waits to see whether it starts a sequence, and then an Alt key.
        self._ui.ttimeoutlen, self._ui.timeoutlen = 0.04, 0.01
        self._home = Picker(self, session.workspace, session.listing)
        self._stack.append(self._home)
        session.listing.then(_shorten_pauses)

    async def run(self) -> str:
        """Run until the user quits or a signal comes. Gives a line to leave on the terminal."""
        self._loop = asyncio.get_running_loop()
        self._loop.set_exception_handler(self._crashed)
        try:
            with self.stopping.on_cancel(lambda: self._loop.call_soon_threadsafe(self._stop)):
                return await self._ui.run_async(
                    pre_run=self._begin,
                    set_exception_handler=False,
                    handle_sigint=False,
                )
        finally:
            # However the screen ended, the run's cleanup is seen through.
            if self.job and not self.job.is_over:
                if not self.job.cancel.is_set:
                    self.job.cancel.set(signal.SIGHUP)
                await asyncio.to_thread(self.job.work.wait)

    def workspace(self, warn: Callable[[str], None] | None = None) -> Workspace:
        """A workspace with its config read again, since the TUI may stay open for long."""
        first = self._session.workspace
        return Workspace(first.cwd, first.env, warn=warn)

    def refresh(self) -> None:
        """Draw again soon. Any thread may call this."""
        with suppress(RuntimeError):  # The loop has just closed.
            self._ui.invalidate()

    def push(self, screen: Screen) -> None:
        """Show a screen over the present one."""
        self._stack.append(screen)

    def back(self) -> None:
        """Leave the present screen."""
        if len(self._stack) > 1:
            self._stack.pop()
        else:
            self.quit()

    def go_home(self) -> None:
        """Return to the picker."""
        del self._stack[1:]
        self._home.reload()

    def is_home(self, screen: Screen) -> bool:
        """Whether leaving this screen quits."""
        return screen is self._home

    def quit(self, exit_message: str = "") -> None:
        """End the application."""
        if self._ui.future and not self._ui.future.done():
            self._ui.exit(result=exit_message)

    def wait(self, what: str, function: Callable[[], T], then: Callable[[T], object]) -> None:
        """Call `function` in a thread and `then` with its result, or show its error."""
        work, waiting = Work(function), Wait(what, self.back)

        def finish() -> None:
            if self._stack[-1] is not waiting:
                return
            self._stack.pop()
            try:
                result = work.result()
            except Exception as error:
                self.push(Page(what, error_lines(error, self._session.workspace.cwd), self.back))
            else:
                then(result)
            self.refresh()

        def finish_soon() -> None:
            with suppress(RuntimeError):  # The user has quit.
                self._loop.call_soon_threadsafe(finish)

        self.push(waiting)
        if work.wait(self.PATIENCE_SECONDS):
            finish()
        else:
            work.then(finish_soon)

    def call(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """From a run's thread: have the loop do something to the terminal, and wait for it."""
        with suppress(OSError):  # It has hung up, and SIGHUP ends the run.
            asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def step_aside(self) -> None:
        """Stop drawing and reading, and leave the terminal as the shell had it."""
        await self._away.enter_async_context(in_terminal())
        keyboard = self._session.keyboard
        keyboard.release()
        self._away.callback(keyboard.take)

        async def keep_mending() -> None:
            while True:
                await asyncio.sleep(MEND_SECONDS)
                keyboard.repair()

        self._away.callback(asyncio.create_task(keep_mending()).cancel)

    async def come_back(self) -> None:
        """Undo `step_aside`."""
        await self._away.aclose()

    def _begin(self) -> None:
        # prompt-toolkit enters the alternate screen again, in the same write as its first frame.
        self._ui.output.write_raw(LEAVE_SCREEN)
        # The first key makes prompt-toolkit index its bindings. Let that not be the user's.
        self._ui.key_processor.feed(KeyPress(Keys.Ignore))

    def _suspend(self) -> None:
        async def suspend() -> None:
            terminal = self.job.terminal if self.job else None
            async with in_terminal():
                self._session.keyboard.release()
                with terminal.paused() if terminal else nullcontext():
                    os.kill(0, signal.SIGTSTP)
                    self._session.keyboard.take()

        self._ui.create_background_task(suspend())

    def _stop(self) -> None:
        if self.job and not self.job.is_over:
            self._loop.call_later(FRAME_SECONDS, self._stop)
        else:
            self.quit()

    def _keep_moving(self, _: object) -> None:
        if self._tick:
            self._tick.cancel()
        if self._stack[-1].is_moving:
            self._tick = self._loop.call_later(FRAME_SECONDS, self.refresh)

    def _crashed(self, _: object, context: dict[str, Any]) -> None:
        if "exception" in context and self._ui.future and not self._ui.future.done():
            self._ui.exit(exception=context["exception"])


def _shorten_pauses() -> None:
    """A garbage collection that walks all that was imported would hold up a key."""
    gc.freeze()
    gc.set_threshold(2_000)
