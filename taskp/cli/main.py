"""The `taskp` command: finds what the first word means, and turns errors into exit codes."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from taskp.cli.caller import restore_environment
from taskp.cli.command_table import COMPLETION_VARIABLE, find_command
from taskp.cli.console import report, say
from taskp.cli.signals import end_by_signal
from taskp.errors import ExitCode, TaskpError, describe_error
from taskp.project.workspace import Workspace


def main() -> NoReturn:
    """The console script."""
    # Nothing imported so far is garbage, so the collector need never walk it.
    gc.freeze()
    restore_environment()
    workspace = None
    try:
        completing = COMPLETION_VARIABLE in os.environ
        workspace = Workspace(warn=None if completing else lambda t: say(f"warning: {t}", "yellow"))
        status = _dispatch(workspace, sys.argv[1:], completing)
    except KeyboardInterrupt:
        end_by_signal(signal.SIGINT)
    except BrokenPipeError:
        end_by_signal(signal.SIGPIPE)
    except TaskpError as error:
        if workspace:
            from taskp.cli.problems import report_error

            report_error(workspace, error)
        else:
            report(error, "")
        status = error.code
    except Exception as error:
        if os.environ.get("TASKP_DEBUG"):
            raise
        hint = None if isinstance(error, OSError) else "TASKP_DEBUG=1 shows where this happened."
        report(TaskpError(describe_error(error), hint=hint), "")
        status = ExitCode.FAILED
    gc.freeze()
    sys.exit(status)


def _dispatch(workspace: Workspace, words: Sequence[str], completing: bool) -> int:
    """A run's flags depend on its skill, so click cannot read them, and a run does not load it."""
    if completing:
        from taskp.cli.completion import answer_shell

        return answer_shell(workspace)
    words = words[1:] if words and words[0] == "--" else words
    first = words[0] if words else "-"
    command = None if first.startswith("-") else find_command(workspace, first)
    if command and (shortcut := command.shortcuts.get(tuple(words[1:]))):
        return shortcut(workspace)
    if first == "run" or not (command or first.startswith("-")):
        from taskp.cli.run import run_words

        outcome = run_words(workspace, words[first == "run" :], shorthand=first != "run")
        if isinstance(outcome, int):
            return outcome
        words = outcome
    from taskp.cli.commands import invoke

    return invoke(workspace, words)
