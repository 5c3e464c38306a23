"""The command line, and what a plugin's commands need of it.

A command gets its Workspace with `click.pass_obj`, and may raise TaskpError.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.cli.console import (
    STDERR,
    STDOUT,
    duration,
    harmless,
    json_line,
    paint,
    paint_problem,
    print_json,
    report,
    say,
    show,
    write_error,
    write_out,
)
from taskp.plugin.lazy import lazy, lazy_attributes

if TYPE_CHECKING:
    from taskp.cli.command_table import find_command
    from taskp.cli.help import write_run_options
    from taskp.cli.launch import console_run, run_in_console
    from taskp.cli.layout import paragraph, table, timestamp
    from taskp.cli.markdown import markdown_lines, settled_length
    from taskp.cli.problems import announce_problems
    from taskp.cli.reporter import ConsoleFrontend, View
    from taskp.cli.run_parser import given_inputs
    from taskp.cli.suggestions import complete_skill
    from taskp.engine.result import refusal_json

__all__ = [
    "STDERR",
    "STDOUT",
    "ConsoleFrontend",
    "View",
    "announce_problems",
    "complete_skill",
    "console_run",
    "duration",
    "find_command",
    "given_inputs",
    "harmless",
    "json_line",
    "markdown_lines",
    "paint",
    "paint_problem",
    "paragraph",
    "print_json",
    "refusal_json",
    "report",
    "run_in_console",
    "say",
    "settled_length",
    "show",
    "table",
    "timestamp",
    "write_error",
    "write_out",
    "write_run_options",
]

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(
        globals(),
        {
            "taskp.cli.command_table": ["find_command"],
            "taskp.cli.help": ["write_run_options"],
            "taskp.cli.launch": ["console_run", "run_in_console"],
            "taskp.cli.problems": ["announce_problems"],
            "taskp.cli.reporter": ["ConsoleFrontend", "View"],
            "taskp.cli.run_parser": ["given_inputs"],
            "taskp.engine.result": ["refusal_json"],
        },
    )
    # Commands import these at the top, and most never call them.
    complete_skill = lazy("taskp.cli.suggestions:complete_skill")
    markdown_lines = lazy("taskp.cli.markdown:markdown_lines")
    paragraph = lazy("taskp.cli.layout:paragraph")
    table = lazy("taskp.cli.layout:table")
    timestamp = lazy("taskp.cli.layout:timestamp")
    settled_length = lazy("taskp.cli.markdown:settled_length")
