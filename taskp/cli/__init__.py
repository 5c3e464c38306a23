"""The command line, and what a plugin's commands need of it.

A command gets its Workspace with `click.pass_obj`, and may raise TaskpError.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.cli.console import (
    duration,
    harmless,
    paint,
    print_json,
    report,
    say,
    show,
    table,
    write_out,
)
from taskp.references import lazy

if TYPE_CHECKING:
    from taskp.cli.completion import complete_skill
    from taskp.cli.launch import console_run, run_in_console
    from taskp.cli.markdown_stream import markdown_lines, settled_length
    from taskp.cli.run import refusal_json
    from taskp.cli.run_line import given_inputs
else:
    complete_skill = lazy("taskp.cli.completion:complete_skill")
    console_run = lazy("taskp.cli.launch:console_run")
    run_in_console = lazy("taskp.cli.launch:run_in_console")
    markdown_lines = lazy("taskp.cli.markdown_stream:markdown_lines")
    settled_length = lazy("taskp.cli.markdown_stream:settled_length")
    refusal_json = lazy("taskp.cli.run:refusal_json")
    given_inputs = lazy("taskp.cli.run_line:given_inputs")

__all__ = [
    "complete_skill",
    "console_run",
    "duration",
    "given_inputs",
    "harmless",
    "markdown_lines",
    "paint",
    "print_json",
    "refusal_json",
    "report",
    "run_in_console",
    "say",
    "settled_length",
    "show",
    "table",
    "write_out",
]
