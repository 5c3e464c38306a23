"""`taskp check`: every problem of every skill, with its file and line."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Command, hookimpl, lazy


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="check",
        help="Find problems in skills.",
        command=lazy("taskp_check.command:check"),
        group="Skills",
    )
