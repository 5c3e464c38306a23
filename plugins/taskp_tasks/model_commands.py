"""`taskp task split` and `taskp task run`."""

from __future__ import annotations

from typing import Any

import click

from taskp import Workspace
from taskp.cli import console_run, harmless, print_json, say, show
from taskp_coding_agents import CHOICES
from taskp_tasks import display
from taskp_tasks.commands import Subcommand, answer, json_option
from taskp_tasks.delegation import run_task, split_task
from taskp_tasks.store import Tasks

KEPT_OUTPUT = 20_000
model_option = click.option("-m", "--model", help="The model, as provider/name.")


@click.command(cls=Subcommand)
@click.option("-c", "--count", type=int, help="How many to add. The default is 3 to 7.")
@model_option
@json_option
@click.pass_obj
def split(workspace: Workspace, count: int | None, model: str | None, json: bool) -> None:
    """Have a model add subtasks."""
    tasks = Tasks(workspace)
    # The model's answer is data for us, so it stays off stdout as it does under --json.
    with console_run(workspace, json=True, quiet=True) as (frontend, cancel):
        made = split_task(tasks, count, model=model, frontend=frontend, cancel=cancel)
    answer(json, made.to_json(), display.progress(made.task, tasks.words))


@click.command(cls=Subcommand)
@click.option(
    "--with",
    "worker",
    type=click.Choice(CHOICES, case_sensitive=False),
    help="Hand it to your own claude or codex.",
)
@model_option
@click.option("--approve", is_flag=True, help="Ask before each tool call that changes something.")
@click.option("-y", "--yes", is_flag=True, help="Approve in advance whatever taskp would ask.")
@click.option("--no-edit-permission", is_flag=True, help="Give it no tool that edits files.")
@click.option("--no-sandbox", is_flag=True, help="Lift the sandbox and the path rules.")
@click.option("--skip-permissions", is_flag=True, help="The same as --yes --no-sandbox.")
@click.option("--dry-run", is_flag=True, help="Show the prompt, and run nothing.")
@click.option("-d", "--debug", is_flag=True, help="Show the prompt, then run it.")
@click.option("-v", "--verbose", is_flag=True, help="Show more of what happens.")
@json_option
@click.pass_obj
def run(
    workspace: Workspace,
    /,
    skip_permissions: bool,
    no_edit_permission: bool,
    dry_run: bool,
    debug: bool,
    verbose: bool,
    json: bool,
    **flags: Any,
) -> int:
    """Work through the open subtasks."""
    tasks = Tasks(workspace)
    _ = tasks.words
    flags = {name: value for name, value in flags.items() if value}
    flags |= {"yes": True, "no_sandbox": True} if skip_permissions else {}
    flags["edit"] = not no_edit_permission
    if debug and not dry_run and (plan := run_task(tasks, dry_run=True, **flags).result):
        say(plan.output.rstrip(), "dim")
    with console_run(workspace, json=json, verbose=verbose) as (frontend, cancel):
        frontend.output_limit = max(frontend.output_limit, KEPT_OUTPUT)
        worked = run_task(tasks, dry_run=dry_run, frontend=frontend, cancel=cancel, **flags)
        task, result = worked.task, worked.result
        if json:
            print_json(worked.to_json())
        elif not result:
            show(_("Every subtask is done already."))
        elif dry_run:
            show(harmless(result.output.rstrip()))
        else:
            frontend.line(display.progress(task, _) if task.subtasks else display.short(task, _))
        if result and result.error:
            raise result.error
    return worked.exit_code
