"""`taskp setup` and `taskp init`: the first files of a project, a skill or a plugin."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Command, hookimpl, lazy


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="init",
        help="Create a skill or plugin.",
        command=lazy("taskp_scaffold.init:init"),
        group="Skills",
    )
    yield Command(
        name="setup",
        help="Create .taskp with a config.",
        command=lazy("taskp_scaffold.setup:setup"),
        group="Setup",
    )
