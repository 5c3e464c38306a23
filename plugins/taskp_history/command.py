"""`taskp resume`."""

from __future__ import annotations

from typing import Any

import click

from taskp import Request, TaskpError, Workspace
from taskp.cli import console_run, given_inputs, print_json, refusal_json, run_in_console
from taskp_history.browse import complete_run
from taskp_history.locking import lock_run
from taskp_history.resume import resume_request

_CONSOLE_FLAGS = ("json", "no_input", "verbose", "quiet")


@click.command("resume")
@click.argument("run_id", metavar="[ID]", required=False, shell_complete=complete_run)
@click.option(
    "--from", "start_at", metavar="STEP", help="Go on at the step with this id or number."
)
@click.option(
    "-s", "--set", metavar="NAME=VALUE", multiple=True, help="Give an input or a capture."
)
@click.option(
    "--set-file", metavar="NAME=PATH", multiple=True, help="Read one from a file; - is stdin."
)
@click.option(
    "--use-env",
    metavar="NAME",
    multiple=True,
    help="Take this variable from the environment, although a step had replaced it.",
)
@click.option("--no-input", is_flag=True, help="Ask nothing.")
@click.option("-y", "--yes", is_flag=True, help="Approve in advance whatever would be asked.")
@click.option("--dry-run", is_flag=True, help="Print what is left to do and run nothing.")
@click.option("-f", "--force", is_flag=True, help="Go on after a failed step. The run still fails.")
@click.option("--step", is_flag=True, help="Ask before every step.")
@click.option("--json", is_flag=True, help="Print one JSON object in place of the output.")
@click.option("-v", "--verbose", is_flag=True, help="Show each step's text and time.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@click.pass_obj
def resume(workspace: Workspace, /, run_id: str | None, **flags: Any) -> int:
    """Go on with a run at its first unfinished step.

    Without an ID it takes this project's latest run that failed or was interrupted.
    """
    try:
        flags["inputs"] = given_inputs(flags.pop("set"), flags.pop("set_file"), workspace.cwd)
        return _resume(workspace, run_id, flags)
    except TaskpError as error:
        if flags["json"]:
            print_json(refusal_json(None, None, error.message))
        raise


def _resume(workspace: Workspace, run_id: str | None, flags: dict[str, Any]) -> int:
    with lock_run(workspace, run_id, even_success=flags["start_at"] is not None) as claim:
        code = claim.workspace.plugins.hook.taskp_resume_run(claim=claim, flags=flags)
        if code is not None:
            return int(code)
        asked = Request(
            skill=claim.saved.skill,
            confirm_steps=flags["step"],
            **{name: flags[name] for name in ("inputs", "start_at", "yes", "force", "dry_run")},
        )
        console = {name: flags[name] for name in _CONSOLE_FLAGS}
        with console_run(claim.workspace, **console) as (frontend, _):
            request = resume_request(claim, frontend, asked, flags["use_env"])
        return run_in_console(claim.workspace, request, **console)
