"""The `taskp` command: finds what the first word means, and turns errors into exit codes."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from taskp.cli.console import report, say
from taskp.errors import ExitCode, TaskpError, describe_error
from taskp.offers import Command
from taskp.references import lazy
from taskp.workspace import Workspace

COMPLETION_VARIABLE = "_TASKP_COMPLETE"
CORE_COMMANDS = {
    name: Command(name=name, help=help, command=lazy(f"taskp.cli.{target}"))
    for name, help, target in [
        ("run", "Run a skill.", "commands:run"),
        ("list", "List the skills.", "browse:list_"),
        ("show", "Describe a skill or action.", "browse:show_"),
        ("plugins", "Show the plugins.", "plugins:plugins"),
        ("trust", "Trust this project's settings.", "trust:trust"),
        ("completion", "Print the script for shell completion.", "completion:completion"),
    ]
}


def find_command(workspace: Workspace, name: str) -> Command | None:
    """The subcommand of that name: the core's, or a plugin's."""
    return CORE_COMMANDS.get(name) or workspace.plugins.find(Command, name)


def end_by_signal(number: int, *, whole_group: bool = False) -> NoReturn:
    """Die of a signal, so that a calling shell's loop stops too."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(0 if whole_group else os.getpid(), number)
    sys.exit(128 + number)


def main() -> NoReturn:
    """The console script."""
    # Nothing imported so far is garbage, so the collector need never walk it.
    gc.freeze()
    cwd = ""
    try:
        completing = COMPLETION_VARIABLE in os.environ
        workspace = Workspace(warn=None if completing else lambda t: say(f"warning: {t}", "yellow"))
        cwd = str(workspace.cwd)
        status = _dispatch(workspace, sys.argv[1:], completing)
    except KeyboardInterrupt:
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
        report(TaskpError(describe_error(error), hint=hint), cwd)
        status = ExitCode.FAILED
    gc.freeze()
    sys.exit(status)


def _dispatch(workspace: Workspace, words: Sequence[str], completing: bool) -> int:
    """A run's flags depend on its skill, so click cannot read them, and a run does not load it."""
    if completing:
        from taskp.cli.completion import answer_shell

        return answer_shell(workspace)
    first = words[0] if words else "-"
    command = None if first.startswith("-") else find_command(workspace, first)
    if command and (shortcut := command.shortcuts.get(tuple(words[1:]))):
        return shortcut(workspace)
    if first == "run" or not (command or first.startswith("-")):
        from taskp.cli.run import run_words

        return run_words(workspace, words[first == "run" :], shorthand=first != "run")
    from taskp.cli.commands import invoke

    return invoke(workspace, words)
