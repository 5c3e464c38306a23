"""`taskp resume` and `taskp runs undo`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from taskp import Frontend, Request, RunOption, TaskpError, Workspace
from taskp.cli import (
    console_run,
    given_inputs,
    print_json,
    refusal_json,
    run_in_console,
    say,
    write_run_options,
)
from taskp_history.checks import check_superseded
from taskp_history.completion import complete_run
from taskp_history.locking import Claim, latest_unfinished, lock_record, lock_run
from taskp_history.questions import ACCEPTABLE, Questions
from taskp_history.resume import resume_request
from taskp_history.store import Location, locate

_CONSOLE_FLAGS = ("json", "no_input", "verbose", "quiet")
_SHARED = (
    click.argument("run_id", metavar="[ID]", required=False, shell_complete=complete_run),
    click.option(
        "-s", "--set", metavar="NAME=VALUE", multiple=True, help="Set an input or a capture."
    ),
    click.option(
        "--set-file", metavar="NAME=PATH", multiple=True, help="Read one from a file; - is stdin."
    ),
    click.option(
        "--use-env",
        metavar="NAME",
        multiple=True,
        help="Take this variable from the environment, although the run had another value.",
    ),
    click.option(
        "--accept",
        metavar="WHAT",
        multiple=True,
        type=click.Choice(list(ACCEPTABLE)),
        help=f"Continue despite this difference: {', '.join(ACCEPTABLE)}.",
    ),
    click.option("--no-input", is_flag=True, help="Never prompt."),
    click.option("-y", "--yes", is_flag=True, help="Approve steps in advance."),
    click.option(
        "--yes-to",
        metavar="STEP",
        multiple=True,
        help="Approve this step, or confirm a manual one.",
    ),
    click.option("--json", is_flag=True, help="Print one JSON object instead of the output."),
    click.option("-v", "--verbose", is_flag=True, help="Show each step's text and time."),
    click.option("-q", "--quiet", is_flag=True, help="Hide progress."),
)


def _shared_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_SHARED):
        command = option(command)
    return command


class _WithRunOptions(click.Command):
    """Also takes the options that plugins add to `taskp run`, such as `--model`."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        taken = {flag for each in own for flag in each.opts}
        options = ctx.obj.plugins.all(RunOption) if ctx.obj else ()
        added = [_click_option(each) for each in options if not each.takes_over]
        return [*own[:-1], *(each for each in added if taken.isdisjoint(each.opts)), own[-1]]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_run_options(ctx, formatter)


def _click_option(option: RunOption) -> click.Option:
    def keep(ctx: click.Context, _: click.Parameter, value: Any) -> None:
        if value not in (None, False):
            ctx.meta.setdefault(__name__, {})[option.name] = value

    flags = filter(None, [option.short, f"--{option.name.replace('_', '-')}"])
    value: dict[str, Any] = {"is_flag": True}
    if option.metavar:
        value = {"metavar": option.metavar, "type": lambda text: option.type(text)}
    return click.Option(list(flags), help=option.help, expose_value=False, callback=keep, **value)


@click.command(
    "resume",
    cls=_WithRunOptions,
    epilog="""Examples:
taskp resume  # the last failed run
taskp resume --dry-run  # see what is left
taskp resume --from migrate  # repeat an earlier step""",
)
@click.option(
    "--from", "start_at", metavar="STEP", help="Start at the step with this id or number."
)
@_shared_options
@click.option("--dry-run", is_flag=True, help="Print what is left to do and run nothing.")
@click.option("-f", "--force", is_flag=True, help="Continue after a failed step. The run fails.")
@click.option("--step", is_flag=True, help="Ask before every step.")
@click.option("--no-undo", is_flag=True, help="If it fails, leave finished steps as they are.")
@click.option("--jobs", metavar="N", type=click.IntRange(1), help="Needs or rows to run at once.")
@click.option(
    "--max-failures",
    metavar="N",
    type=click.IntRange(1),
    help="For a batch: stop after N failures.",
)
@click.option("--message", metavar="TEXT", help="Continue an agent's conversation with this.")
@click.pass_context
def resume(ctx: click.Context, /, run_id: str | None, **flags: Any) -> int:
    """Continue a run at its first unfinished step.

    Without an ID it takes this project's latest run that failed, stopped or was interrupted.
    """
    workspace: Workspace = ctx.obj
    flags["options"] = ctx.meta.get(__name__, {})
    reopens = flags["start_at"] is not None or flags["message"] is not None
    with _refusals(workspace, flags), lock_run(workspace, run_id, even_success=reopens) as claim:
        _answer_from(flags, claim, f"taskp resume {claim.saved.id}")
        claim.resumed.message = flags["message"]
        code = claim.workspace.plugins.hook.taskp_resume_run(claim=claim, flags=flags)
        if code is not None:
            return int(code)
        if flags["max_failures"]:
            raise TaskpError(f"{claim.saved.id} is not a batch, so --max-failures does not apply")
        own = ("inputs", "options", "start_at", "yes", "yes_to", "force", "dry_run", "jobs")
        asked = Request(
            skill=claim.saved.skill,
            confirm_steps=flags["step"],
            undo="never" if flags["no_undo"] else "on_failure",
            **{name: flags[name] for name in own},
        )
        return _execute(claim, flags, lambda: resume_request(claim, asked))


@click.command("undo")
@_shared_options
@click.pass_obj
def undo(workspace: Workspace, /, run_id: str | None, **flags: Any) -> int:
    """Undo the finished steps of a run that did not succeed, last first.

    Without an ID it takes the run that `taskp resume` would take.
    """
    from taskp_history.undo import as_it_was, has_undo, undo_request, undo_rows

    def undo_one(claim: Claim) -> int:
        _answer_from(flags, claim, f"taskp runs undo {top.saved.id}")
        claim = as_it_was(claim, workspace.env)
        given = {name: flags[name] for name in ("inputs", "yes", "yes_to")}
        asked = Request(skill=claim.saved.skill, **given)
        return _execute(claim, flags, lambda: undo_request(claim, asked))

    def undo_row(location: Location) -> None:
        with lock_record(workspace, location) as row:
            if has_undo(workspace, row.saved) and (code := undo_one(row)):
                raise TaskpError(f"the rows before {row.saved.id} were not undone", code=code)

    with _refusals(workspace, flags):
        location = latest_unfinished(workspace) if run_id is None else locate(workspace, run_id)
        with lock_record(workspace, location) as top:
            saved = top.saved
            if saved.status == "success":
                raise TaskpError(f"{saved.id} has succeeded, and only an unfinished run is undone")
            if not has_undo(workspace, saved):
                say(f"{saved.id} ({saved.skill}) has nothing to undo.")
                return 0
            _answer_from(flags, top, f"taskp runs undo {saved.id}")
            with _asking(top, flags):
                check_superseded(top.resumed.questions, saved)
            if not saved.notes:
                return undo_one(top)
            undo_rows(top, undo_row)
            return 0


@contextmanager
def _refusals(workspace: Workspace, flags: dict[str, Any]) -> Iterator[None]:
    try:
        flags["inputs"] = given_inputs(flags.pop("set"), flags.pop("set_file"), workspace.cwd)
        flags["yes_to"] = [step for steps in flags["yes_to"] for step in steps.split(",")]
        yield
    except TaskpError as error:
        if flags["json"]:
            print_json(refusal_json(None, None, error))
        raise


def _answer_from(flags: dict[str, Any], claim: Claim, command: str) -> None:
    claim.resumed.questions = Questions(
        claim.workspace,
        Frontend(),
        command,
        dry_run=flags.get("dry_run", False),
        **{name: flags[name] for name in ("yes", "accept", "use_env")},
    )


@contextmanager
def _asking(claim: Claim, flags: dict[str, Any]) -> Iterator[None]:
    with console_run(claim.workspace, **{name: flags[name] for name in _CONSOLE_FLAGS}) as opened:
        claim.resumed.questions.frontend = opened[0]
        yield


def _execute(claim: Claim, flags: dict[str, Any], build: Callable[[], Request]) -> int:
    with _asking(claim, flags):
        request = build()
    return run_in_console(
        claim.workspace, request, **{name: flags[name] for name in _CONSOLE_FLAGS}
    )
