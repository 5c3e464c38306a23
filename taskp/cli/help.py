"""click's help and usage errors, in the style of the rest of the command line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import click

from taskp.cli.console import STDOUT, paint
from taskp.errors import TaskpError, did_you_mean

EXAMPLES = "Examples:\n"
"""An epilog that starts with this is a list of command lines, each with an optional `# comment`."""
_RANGE = re.compile(r"  \[[\d.<=>]*x[\d.<=>]+\]$")


class Formatter(click.HelpFormatter):
    """Bold headings, coloured flags and commands, and examples that are never rewrapped."""

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, f"{paint('Usage:', 'bold', STDOUT)} ")

    def write_heading(self, heading: str) -> None:
        self.write(f"{' ' * self.current_indent}{paint(f'{heading}:', 'bold', STDOUT)}\n")

    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        painted = [(paint(term, "cyan", STDOUT), _RANGE.sub("", text)) for term, text in rows]
        super().write_dl(painted, col_max if self.width >= 70 else 12, col_spacing)

    def write_text(self, text: str) -> None:
        if not text.startswith(EXAMPLES):
            super().write_text(text)
            return
        self.write(f"{paint(EXAMPLES.strip(), 'bold', STDOUT)}\n")
        examples = [line.partition("  # ")[::2] for line in text.split("\n")[1:]]
        width = max(len(command) for command, _ in examples)
        fits = width + max(len(comment) for _, comment in examples) + 6 <= self.width
        for command, comment in examples:
            note = paint(f"# {comment}", "dim", STDOUT)
            if not comment:
                self.write(f"  {command}\n")
            else:
                self.write(f"  {command:{width}}  {note}\n" if fits else f"  {note}\n  {command}\n")


def write_groups(
    formatter: click.HelpFormatter, rows: Sequence[tuple[str, str, str]], first: Sequence[str]
) -> None:
    """Write rows of group, term and help: the `first` groups in order, then the rest."""
    width = min(max(len(term) for _, term, _ in rows), 30) if formatter.width >= 70 else 0
    others = [group for group, _, _ in rows]
    for group in dict.fromkeys(
        [*first, *sorted(others, key=lambda name: name.startswith("Other"))]
    ):
        if members := [(term.ljust(width), text) for name, term, text in rows if name == group]:
            with formatter.section(group):
                formatter.write_dl(members)


def write_run_options(ctx: click.Context, formatter: click.HelpFormatter) -> None:
    """For a command's `format_options`: list its flags under the headings of `taskp run --help`."""
    from taskp.cli.flags import own_flags

    groups = {name: flag.group for flag in own_flags(ctx.obj) for name in flag.names}
    rows = [
        (groups.get(option.opts[-1], "Options"), *record)
        for option in ctx.command.get_params(ctx)
        if isinstance(option, click.Option) and (record := option.get_help_record(ctx))
    ]
    write_groups(formatter, rows, ("Options", "Inputs", "Steps", "Approval", "Output"))


def usage_error(error: click.ClickException) -> TaskpError:
    """One of click's errors as taskp's own."""
    message, *suggestion = re.split(r" \(?Did you mean ", " ".join(error.format_message().split()))
    message = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), message.removesuffix("."))
    message = message.replace("a valid integer range", "an integer")
    hint = f"did you mean {suggestion[0].rstrip(')')}".replace("'", '"') if suggestion else None
    if isinstance(error, click.NoSuchOption):
        message = f"unknown flag {error.option_name}"
        hint = did_you_mean(error.option_name, error.possibilities or ())
    if not hint and isinstance(error, click.UsageError) and error.ctx:
        hint = f"see `{error.ctx.command_path} --help`."
    return TaskpError(message, code=error.exit_code, hint=hint)
