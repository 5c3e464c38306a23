"""`taskp run`: starts the run, or shows the help that its arguments ask for."""

from __future__ import annotations

import os
from collections.abc import Sequence

from taskp.cli.console import STDERR, STDOUT, print_json, show, write_error
from taskp.cli.flags import input_flag
from taskp.cli.run_parser import RunLine, parse_line
from taskp.engine.result import refusal_json
from taskp.errors import ExitCode, TaskpError, did_you_mean
from taskp.plugin.types import Command, RunOption
from taskp.project.workspace import Workspace
from taskp.skills.inputs import MissingInputError
from taskp.skills.planner import plan_skill

_READ_ONLY_FLAGS = {"dry_run", "quiet", "verbose"}


def run_words(workspace: Workspace, words: Sequence[str], *, shorthand: bool) -> int | list[str]:
    """Run the words after `taskp run`, or after `taskp` alone if `shorthand`.

    Returns the exit code, or the words of another command that they turn out to mean.
    """
    line = RunLine()
    try:
        parse_line(workspace, words, line)
        return _dispatch(workspace, line, shorthand)
    except TaskpError as error:
        if shorthand and line.name and not line.skill and error.code == ExitCode.NOT_FOUND:
            from taskp.cli.command_table import all_commands

            if line.name == "help":
                return [*words[1:], "--help"]
            if near := did_you_mean(line.name, all_commands(workspace)):
                error.problems = [
                    p._replace(hint=f"{p.hint} Or, as a command, {near}") for p in error.problems
                ]
        if line.flags.get("json"):
            ref, mode = (line.skill.ref, line.skill.mode) if line.skill else (line.name, None)
            print_json(refusal_json(ref, mode, error))
        elif isinstance(error, MissingInputError) and line.skill:
            from taskp.cli.skill_help import describe_skill

            usage = describe_skill(workspace, line.skill, STDERR)
            write_error(f"{usage}\n\n".encode(errors="replace"))
        raise


def _dispatch(workspace: Workspace, line: RunLine, shorthand: bool) -> int | list[str]:
    flags, skill = line.flags, line.skill
    if skill is None:
        return _without_skill(workspace, line)
    if flags.get("help") or skill.actions:
        from taskp.cli.skill_help import describe_skill, skill_json
        from taskp.skills.discovery import raise_errors, runnable

        raise_errors(skill)
        if not skill.actions:
            plan_skill(workspace, skill)
        if not flags.get("json"):
            show(describe_skill(workspace, skill))
        elif flags.get("help"):
            print_json(skill_json(workspace, skill))
        # Exploring is a success; a script that asked to run something ran nothing.
        is_exploring = shorthand and not line.inputs and flags.keys() <= _READ_ONLY_FLAGS
        if not (flags.get("help") or is_exploring):
            runnable(skill)
        return 0
    request = line.request(workspace)
    for spec in skill.inputs:
        if input_flag(spec) == "--dry-run" and request.dry_run and spec.name not in request.inputs:
            fix = f"give the input with --set {spec.name}=..."
            workspace.warn(f"{input_flag(spec)} is taskp's own flag; {fix}")
    console = {name: bool(flags.get(name)) for name in ("json", "no_input", "verbose", "quiet")}
    # A command that passes its arguments through should sound like that command alone.
    console["quiet"] |= skill.arguments == "verbatim" and not console["verbose"]
    for option in workspace.plugins.all(RunOption):
        if option.takes_over and option.name in request.options:
            return option.takes_over(workspace, request, console)
    from taskp.cli.launch import run_in_console

    return run_in_console(workspace, request, **console)


def _without_skill(workspace: Workspace, line: RunLine) -> list[str]:

    if line.flags.get("help"):
        return ["run", "--help"]
    if os.isatty(0) and os.isatty(STDOUT) and not line.flags:
        for command in workspace.plugins.all(Command):
            if command.picks_skill:
                return [command.name]
    hint = "`taskp list` shows the skills here."
    raise TaskpError("name the skill to run", code=ExitCode.NOT_FOUND, hint=hint)
