"""Under GitHub Actions: a log group for each step, annotations, outputs and a job summary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from taskp import ConsoleView, Problem, Workspace, hookimpl, lazy
from taskp.events import Event, RunStarted


@hookimpl
def taskp_commands() -> Iterator[ConsoleView]:
    yield ConsoleView(name="taskp_github.view", open=lazy("taskp_github.view:JobLog"))


@hookimpl
def taskp_observe(event: Event) -> None:
    # A nested run's output belongs to its parent's step, and groups cannot nest.
    if (
        isinstance(event, RunStarted)
        and _is_active(event.run.workspace)
        and not event.run.lineage.parent_id
    ):
        from taskp_github.view import JobStarted

        event.run.emit(JobStarted(event.run))


@hookimpl
def taskp_problems_reported(workspace: Workspace, problems: Sequence[Problem]) -> None:
    if _is_active(workspace):
        from taskp_github.commands import annotate

        annotate(workspace, problems)


def _is_active(workspace: Workspace) -> bool:
    return workspace.env.get("GITHUB_ACTIONS") == "true"
