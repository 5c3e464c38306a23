"""`taskp tui`: a full-screen front end to find a skill, fill it in and watch it run."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Command, hookimpl, lazy


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="tui",
        help="Find and run skills in a full-screen interface.",
        command=lazy("taskp_tui.command:tui"),
        picks_skill=True,
        group="Skills",
    )
