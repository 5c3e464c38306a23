"""`taskp runs` and `taskp runs show`."""

from __future__ import annotations

from itertools import islice

import click

from taskp import ExitCode, TaskpError, Workspace
from taskp.cli import print_json, say, show
from taskp_history.command import undo
from taskp_history.completion import SCREENFUL, complete_run
from taskp_history.formatting import run_json, run_text, runs_table
from taskp_history.reader import read_run, summaries
from taskp_history.store import children, locate, locations, project_folder
from taskp_history.transfer import export_run, import_run


@click.group(
    "runs",
    invoke_without_command=True,
    epilog="""Examples:
taskp runs -n 5  # the latest five
taskp runs show  # the latest run's steps and output
taskp runs undo  # undo the last failed run""",
)
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the latest N.")
@click.option("--all", "everything", is_flag=True, help="Every run, and those that they started.")
@click.option("--json", "as_json", is_flag=True, help="Print every run, as JSON.")
@click.pass_context
def runs(ctx: click.Context, limit: int | None, everything: bool, as_json: bool) -> None:
    """List this project's runs, newest first."""
    if ctx.invoked_subcommand:
        return
    workspace: Workspace = ctx.obj
    records = locations([project_folder(workspace)])
    if everything or as_json:
        chosen = records
    else:
        chosen, limit = [each for each in records if not each.parent_id], limit or SCREENFUL
    found = list(islice(summaries(workspace, chosen), limit))
    if as_json:
        print_json([run.to_json() for run in found])
        return
    if found:
        show(runs_table(found))
    if not records:
        off = "" if workspace.config["history.enabled"] else ", and history.enabled is false"
        say(f"No run is recorded in this project{off}.")
    elif len(found) < len(records) and not everything:
        say(f"`taskp runs --all` lists {len(records) - len(found)} more.", "dim")


@runs.command("show")
@click.argument("run_id", metavar="[ID]", required=False, shell_complete=complete_run)
@click.option("--json", "as_json", is_flag=True, help="Print all that is recorded, as JSON.")
@click.pass_context
def show_run(ctx: click.Context, run_id: str | None, as_json: bool) -> None:
    """Show a run's steps with their times and output; without an ID, the latest run's."""
    workspace: Workspace = ctx.obj
    if run_id is not None:
        location = locate(workspace, run_id)
    elif own := [each for each in locations([project_folder(workspace)]) if not each.parent_id]:
        location = own[0]
    else:
        raise TaskpError("no run is recorded in this project", code=ExitCode.NOT_FOUND)
    saved = read_run(location)
    started = list(summaries(workspace, children(workspace, saved.id)))
    if as_json or (ctx.parent and ctx.parent.params["as_json"]):
        print_json(run_json(saved, started))
    else:
        show(run_text(saved, started))


for command in (undo, export_run, import_run):
    runs.add_command(command)
