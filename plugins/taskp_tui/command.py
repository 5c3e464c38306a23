"""`taskp tui`."""

from __future__ import annotations

import os

import click

from taskp import RunOption, TaskpError, Workspace


@click.command("tui")
@click.option("-m", "--model", metavar="PROVIDER/MODEL", help="The model for agent steps.")
@click.option("--approve", is_flag=True, help="Ask before each tool call that changes something.")
@click.pass_obj
def tui(workspace: Workspace, model: str | None, approve: bool) -> None:
    """Find a skill, fill in its inputs and watch it run."""
    if not (os.isatty(0) and os.isatty(1)) or workspace.env.get("TERM") in ("dumb", "unknown"):
        raise TaskpError(
            "the TUI needs a terminal",
            hint="`taskp list` shows the skills, and `taskp run SKILL` runs one.",
        )
    options = {name: value for name, value in (("model", model), ("approve", approve)) if value}
    for name in options:
        workspace.plugins.one(RunOption, name)
    from taskp_tui.session import Session

    Session(workspace).run(options)
