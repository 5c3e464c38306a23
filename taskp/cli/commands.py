"""The tree of click commands, which serves every command but a run, and all help and completion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from taskp.cli.command_table import CORE_COMMANDS, all_commands, find_command
from taskp.cli.console import show
from taskp.cli.help import Formatter, usage_error, write_groups, write_run_options
from taskp.plugin.lazy import load
from taskp.project.workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class Root(click.Group):
    """Subcommands come from plugins, and any other word names a skill."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(all_commands(ctx.obj))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        offer = find_command(ctx.obj, cmd_name)
        return load(offer.command) if offer else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        command = self.get_command(ctx, args[0])
        return (args[0], command, args[1:]) if command else ("run", run, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {**CORE_COMMANDS, **all_commands(ctx.obj)}.values()
        rows = [(command.group, command.name, command.help) for command in commands]
        write_groups(formatter, rows, ("Skills", "History", "Agents", "Setup"))
        click.Command.format_options(self, ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from taskp.cli.suggestions import complete_commands

        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [*complete_commands(ctx, incomplete), *flags]


class RunCommand(click.Command):
    """Gives `taskp run` its help and completion. `run_words` does the running, without click."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from taskp.cli.flags import own_flags

        # In completion, click would answer for these flags without knowing the skill.
        return [
            click.Option(flag.names, is_flag=not flag.metavar, metavar=flag.metavar, help=flag.help)
            for flag in (() if ctx.resilient_parsing else own_flags(ctx.obj))
        ]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_run_options(ctx, formatter)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "SKILL[:ACTION]", "[--INPUT VALUE]...", "[-- ARGUMENT...]"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from taskp.cli.suggestions import complete_run

        return complete_run(ctx, incomplete)


@click.group(
    "taskp",
    cls=Root,
    invoke_without_command=True,
    subcommand_metavar="COMMAND|SKILL [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""Examples:
taskp init deploy  # write a new skill
taskp deploy --env staging  # run it
taskp deploy --dry-run  # see what it would do
taskp resume  # continue the last failed run""",
)
@click.version_option(package_name="taskp", message="taskp %(version)s")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Run procedures written in Markdown.

    `taskp` alone lists the skills here, and `taskp SKILL` is short for `taskp run SKILL`.
    """
    if ctx.invoked_subcommand is None:
        from taskp.cli.browse import print_overview

        print_overview(ctx.obj)


@click.command(
    "run",
    cls=RunCommand,
    epilog="""Examples:
taskp run deploy --env staging  # set an input
taskp run db:migrate --dry-run  # plan one action
taskp run deploy --from migrate  # skip the earlier steps
taskp run deploy --yes --json  # in a script or in CI""",
)
@click.pass_context
def run(ctx: click.Context) -> int:
    """Run a skill, or one of its actions.

    Each of the skill's inputs is a flag too; `taskp run SKILL --help` lists them.
    """
    show(ctx.get_help())
    return 0


def invoke(workspace: Workspace, words: Sequence[str]) -> int:
    """Run a command line, and return the exit code."""
    # Set on click's own class, so that it reaches the commands of plugins too.
    click.Context.formatter_class = Formatter
    try:
        with root.make_context("taskp", list(words), obj=workspace) as ctx:
            status = root.invoke(ctx)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        raise usage_error(error) from None
    except click.Abort:
        raise KeyboardInterrupt from None
    return status if isinstance(status, int) else 0
