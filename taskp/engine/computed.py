"""Inputs whose default or choices come from a command."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from taskp.engine.buffers import Tail
from taskp.engine.launch import Launch
from taskp.errors import Place, TaskpError
from taskp.frontend import Approval
from taskp.process import Streams
from taskp.shell import preview
from taskp.skills.inputs import VALUE_LIMIT, input_type, parse_input
from taskp.skills.model import Input
from taskp.skills.template import compile_text
from taskp.skills.trust import may_compute

if TYPE_CHECKING:
    from taskp.engine.context import Run

COMPLETION_TIMEOUT_MS = 3000
_ERROR_LIMIT = 500


def compute(run: Run, spec: Input, *, is_given: bool) -> Input | None:
    """`spec` with its commands' results filled in, or None if a dry run may not run them."""
    commands = {
        "default": "" if is_given else spec.default_command,
        "choices": spec.choices_command,
    }
    commands = {key: command for key, command in commands.items() if command}
    if commands and run.request.dry_run and not may_compute(run.workspace, run.skill):
        return None
    limit = run.workspace.config["cli.command_timeout_ms"]
    filled = replace(spec, default_command="", choices_command="")
    for key, command in commands.items():
        if (text := _output(run, spec, key, command, limit)) is None:
            return None
        if key == "default":
            filled = replace(filled, default=text or None)
            if input_type(run.workspace, spec).secret:
                run.secrets.add(text)
        elif not (choices := _lines(text)) and (spec.required or is_given):
            raise TaskpError(f"{spec.name} has no choices: `{command}` printed nothing")
        else:
            filled = replace(filled, choices=choices)
    return filled


def suggest_choices(run: Run, spec: Input, typed: Mapping[str, str]) -> Sequence[str]:
    """The choices for shell completion, given the inputs that are typed so far."""
    if not may_compute(run.workspace, run.skill):
        return ()
    for earlier in run.skill.inputs:
        text = (
            typed.get(earlier.name) or run.workspace.env.get(earlier.env or "") or earlier.default
        )
        if text is not None:
            run.set_value(earlier.name, parse_input(run.workspace, earlier, text))
    return _lines(_output(run, spec, "choices", spec.choices_command, COMPLETION_TIMEOUT_MS) or "")


def _lines(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split("\n")))))


def _output(run: Run, spec: Input, key: str, command: str, limit: int | None) -> str | None:
    """What `command` prints, or None if it needs an input that has no value yet."""
    template = compile_text(run.workspace, run.skill, command, spec.line)
    if any(name not in run.values or run.values[name].pending for name in template.names):
        return None
    parts = run.render(template) or []
    title = f"the command for the {key} of {spec.name}"
    run.approve(Approval("step", title, preview(parts), "bash", required=False))
    stdout, stderr = Tail(VALUE_LIMIT + 1), Tail(_ERROR_LIMIT)
    launch = Launch(
        "input",
        cwd=run.cwd,
        env=run.environment(),
        # A password manager may prompt on the terminal. Piped input belongs to the steps.
        streams=Streams(stdout.add, stderr.add, False, run.frontend.terminal),
        cancel=run.cancel,
        timeout_ms=limit,
    )
    ended = run.shell(parts, launch).exit
    if ended.timed_out:
        why = f"timed out after {limit} ms"
    elif ended.code or ended.cancelled:
        why = f"failed with status {ended.code}"
    elif stdout.truncated:
        why = "printed more than 10 MB"
    else:
        return os.fsdecode(stdout.bytes()).rstrip("\r\n")
    said = f": {last}" if (last := stderr.text().strip().rpartition("\n")[2]) else ""
    raise TaskpError(
        run.mask_report(f"{title} {why}{said}"),
        place=Place(str(run.skill.path), spec.line),
        hint=f"fix it, or pass --set {spec.name}=..." if key == "default" else None,
    )
