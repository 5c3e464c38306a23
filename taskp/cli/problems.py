"""Showing an error, and telling the plugins that annotate errors elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from taskp.cli.console import report
from taskp.errors import Problem, TaskpError
from taskp.project.workspace import Workspace


def report_error(workspace: Workspace, error: TaskpError) -> None:
    """Show the error that ends a command. Plugins see a stop for approval as a warning."""
    report(error, str(workspace.cwd))
    problems = [problem for problem in error.problems if problem.severity == "error"]
    if error.status == "stopped":
        problems = [problem._replace(severity="warning") for problem in problems]
    announce_problems(workspace, problems)


def announce_problems(workspace: Workspace, problems: Sequence[Problem]) -> None:
    """Call `taskp_problems_reported` for problems that a command has shown."""

    def warn(plugin: str, error: Exception) -> None:
        workspace.warn(f"plugin {plugin} failed: {error}")

    with suppress(TaskpError):  # The problem may be that the plugins cannot be loaded.
        workspace.plugins.call(
            "taskp_problems_reported", warn, workspace=workspace, problems=problems
        )
