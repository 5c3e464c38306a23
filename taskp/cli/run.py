"""`taskp run`: the command, whose flags depend on the skill that it names."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from taskp.answers import MissingInputError
from taskp.cli.console import STDOUT, print_json, say, show
from taskp.cli.run_line import RunLine, own_options, parse_line
from taskp.errors import ExitCode, TaskpError
from taskp.offers import Command, RunOption
from taskp.records import JSON
from taskp.references import load
from taskp.workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class RunCommand(click.Command):
    """Keeps its words as they are until the skill is known."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        # In completion, click would answer for these flags without knowing the skill.
        return [] if ctx.resilient_parsing else list(own_options(ctx.obj))

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "SKILL[:ACTION]", "[--INPUT VALUE]...", "[-- ARGUMENT...]"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from taskp.cli.completion import complete_run

        return complete_run(ctx, incomplete)


@click.command("run", cls=RunCommand)
@click.pass_context
def run(ctx: click.Context) -> int:
    """Run a skill, or one of its actions.

    Each of the skill's inputs is a flag too; `taskp run SKILL --help` lists them.
    """
    line = RunLine()
    try:
        parse_line(ctx, line)
        return _dispatch(ctx, line)
    except (TaskpError, click.UsageError) as error:
        if line.flags.get("json"):
            print_json(_refusal(line, error.message))
        elif isinstance(error, MissingInputError) and line.skill:
            from taskp.cli.skill_text import describe_skill

            say(describe_skill(ctx.obj, line.skill) + "\n")
        raise


def _dispatch(ctx: click.Context, line: RunLine) -> int:
    workspace: Workspace = ctx.obj
    flags, skill = line.flags, line.skill
    if skill is None:
        return _without_skill(ctx, line)
    if flags.get("help") or skill.actions:
        from taskp.catalog import raise_errors, runnable
        from taskp.cli.skill_text import describe_skill

        raise_errors(skill)
        if not flags.get("json"):
            show(describe_skill(workspace, skill))
        # Exploring is a success; a script that asked to run something ran nothing.
        if not flags.get("help") and (flags.get("json") or not ctx.meta.get("taskp.shorthand")):
            runnable(skill)
        return 0
    request = line.request(workspace)
    for option in workspace.plugins.all(RunOption):
        if option.takes_over and option.name in request.options:
            return option.takes_over(workspace, request, bool(flags.get("json")))
    from taskp.cli.launch import run_in_console

    console = {name: bool(flags.get(name)) for name in ("json", "no_input", "verbose", "quiet")}
    # A command that passes its arguments through should sound like that command alone.
    console["quiet"] |= skill.arguments == "verbatim" and not console["verbose"]
    return run_in_console(workspace, request, **console)


def _without_skill(ctx: click.Context, line: RunLine) -> int:
    if line.flags.get("help"):
        show(ctx.get_help())
        return 0
    if os.isatty(0) and os.isatty(STDOUT) and not line.flags:
        for command in ctx.obj.plugins.all(Command):
            if command.picks_skill:
                return int(ctx.invoke(load(command.command)) or 0)
    hint = "`taskp list` shows the skills here."
    raise TaskpError("name the skill to run", code=ExitCode.NOT_FOUND, hint=hint)


def _refusal(line: RunLine, message: str) -> JSON:
    """The `--json` object of a run that never started."""
    return {
        "session_id": None,
        "run_id": None,
        "skill": line.skill.ref if line.skill else line.name,
        "mode": line.skill.mode if line.skill else None,
        "status": "failed",
        "duration_ms": 0,
        "steps": [],
        "output": "",
        "output_truncated": False,
        "error": message,
    }
