"""Completing a run's ID in the shell."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp_history.reader import summaries
from taskp_history.store import locations, project_folder

if TYPE_CHECKING:
    import click
    from click.shell_completion import CompletionItem

SCREENFUL = 20


def complete_run(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """The IDs of this project's latest runs."""
    from click.shell_completion import CompletionItem

    records = locations([project_folder(ctx.obj)])
    found = [each for each in records if each.id.startswith(typed) and not each.parent_id]
    return [
        CompletionItem(run.id, help=f"{run.skill}: {run.status}")
        for run in summaries(ctx.obj, found[:SCREENFUL])
    ]
