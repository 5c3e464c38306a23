"""A walk on the command line: the rendered prose, then the command."""

from __future__ import annotations

import os
import re
from contextlib import AbstractContextManager, nullcontext
from textwrap import indent
from typing import TYPE_CHECKING

from taskp import events
from taskp.cli import STDERR, harmless, markdown_lines, write_error
from taskp_documents.walk import Offered

if TYPE_CHECKING:
    from taskp.cli import ConsoleFrontend


class WalkView:
    """Draws each step before the console asks about it."""

    def __init__(self, frontend: ConsoleFrontend) -> None:
        self._frontend = frontend

    def show(self, event: events.Event) -> bool:
        """Draw an offered step, if somebody is there to read it."""
        if not isinstance(event, Offered):
            return False
        if self._frontend.interactive:
            self._frontend.line("")
            write_error(_rendered(event.prose).encode(errors="replace"))
            self._frontend.line(indent(event.command.rstrip(), "    ") + "\n", "cyan")
            if event.caution:
                self._frontend.line(f"{event.caution}\n", "yellow")
        return True

    def paused(self) -> AbstractContextManager[None]:
        """Nothing of it is redrawn, so a question needs no room made."""
        return nullcontext()

    def close(self) -> None:
        """Nothing is left unfinished."""


def _rendered(prose: str) -> str:
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console(stderr=True, width=min(os.get_terminal_size(STDERR).columns or 80, 100))
    style = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    visible = re.sub(r"(?ms)^<!--.*?(?:-->|\Z)", "", prose)
    lines = markdown_lines(harmless(visible), console, style)
    return "\n".join([*lines, "", ""]) if lines else ""
