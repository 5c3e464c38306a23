"""The `taskp` command: finds the subcommand, and turns errors into messages and exit codes."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import click

from taskp.cli.console import harmless, paint, say, write_error
from taskp.errors import ExitCode, TaskpError
from taskp.offers import Command
from taskp.references import lazy, load
from taskp.registry import describe
from taskp.workspace import Workspace

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

CORE_COMMANDS = (
    Command(name="run", help="Run a skill.", command=lazy("taskp.cli.run:run")),
    Command(name="list", help="List the skills.", command=lazy("taskp.cli.browse:list_")),
    Command(
        name="show", help="Describe a skill or action.", command=lazy("taskp.cli.browse:show_")
    ),
    Command(name="plugins", help="Show the plugins.", command=lazy("taskp.cli.plugins:plugins")),
    Command(
        name="trust", help="Trust this project's settings.", command=lazy("taskp.cli.trust:trust")
    ),
    Command(
        name="completion",
        help="Print the script for shell completion.",
        command=lazy("taskp.cli.completion:completion"),
    ),
)


class Root(click.Group):
    """Subcommands come from plugins, and any other word names a skill."""

    def commands_of(self, ctx: click.Context) -> Mapping[str, Command]:
        """Every subcommand, by name."""
        offered = {command.name: command for command in ctx.obj.plugins.all(Command)}
        return offered | {command.name: command for command in CORE_COMMANDS}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.commands_of(ctx))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        core = next((command for command in CORE_COMMANDS if command.name == cmd_name), None)
        offer = core or ctx.obj.plugins.find(Command, cmd_name)
        return load(offer.command) if offer else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if command := self.get_command(ctx, args[0]):
            return args[0], command, args[1:]
        ctx.meta["taskp.shorthand"] = True
        return "run", self.get_command(ctx, "run"), args

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, c.help) for name, c in sorted(self.commands_of(ctx).items())]
            )

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from taskp.cli.completion import complete_commands

        commands = complete_commands(ctx, self.commands_of(ctx), incomplete)
        return [*commands, *click.Command.shell_complete(self, ctx, incomplete)]


@click.group(
    "taskp",
    cls=Root,
    invoke_without_command=True,
    subcommand_metavar="COMMAND|SKILL [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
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


def report(error: TaskpError, cwd: str) -> None:
    """Show an error on stderr."""
    colours = {"error": "red", "hint": "cyan"}
    lines = []
    for line in error.format(cwd).split("\n"):
        label, colon, rest = line.partition(":")
        lines.append(paint(label, colours.get(label)) + colon + harmless(rest) + "\n")
    write_error("".join(lines).encode(errors="replace"))


def end_by_signal(number: int, *, whole_group: bool = False) -> NoReturn:
    """Die of a signal, so that a calling shell's loop stops too."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(0 if whole_group else os.getpid(), number)
    sys.exit(128 + number)


def main() -> NoReturn:
    """The console script."""
    # Nothing imported so far is garbage, so the collector need never walk it, not even at exit.
    gc.freeze()
    cwd = ""
    status: Any
    try:
        completing = "_TASKP_COMPLETE" in os.environ
        workspace = Workspace(warn=None if completing else lambda t: say(f"warning: {t}", "yellow"))
        cwd = str(workspace.cwd)
        if completing:
            from taskp.cli.completion import answer_shell

            sys.exit(answer_shell(root, workspace))
        with root.make_context("taskp", sys.argv[1:], obj=workspace) as ctx:
            status = root.invoke(ctx)
    except click.exceptions.Exit as stop:
        status = stop.exit_code
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (KeyboardInterrupt, click.Abort):
        end_by_signal(signal.SIGINT)
    except BrokenPipeError:
        end_by_signal(signal.SIGPIPE)
    except TaskpError as error:
        report(error, cwd)
        status = error.code
    except Exception as error:
        if os.environ.get("TASKP_DEBUG"):
            raise
        hint = None if isinstance(error, OSError) else "TASKP_DEBUG=1 shows where this happened."
        report(TaskpError(describe(error), hint=hint), cwd)
        status = ExitCode.FAILED
    gc.freeze()
    sys.exit(status if isinstance(status, int) else 0)
