"""`taskp task status --short`, which a status bar runs at every refresh."""

from __future__ import annotations

from taskp import Workspace
from taskp.cli import harmless, show
from taskp_tasks import display
from taskp_tasks.store import Tasks


def print_status_line(workspace: Workspace) -> int:
    """Print the active task in one line."""
    tasks = Tasks(workspace)
    show(harmless(display.short(tasks.current(), tasks.words)))
    return 0
