"""Where each input's value comes from, and the checks that every source passes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from taskp.credentials import is_credential, secret_texts
from taskp.errors import ExitCode, Problem, TaskpError, did_you_mean
from taskp.frontend import Approval, DeclinedError, Question
from taskp.names import match_name
from taskp.plugin.types import InputType
from taskp.records import JSON
from taskp.skills.model import Input, Skill
from taskp.skills.template import RESERVED, Value, Values, compile_text
from taskp.slots import plain_text

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.project.workspace import Workspace

VALUE_LIMIT = 10_000_000


class MissingInputError(TaskpError):
    """Required inputs have no value, and the front end cannot prompt."""

    inputs: Sequence[Input] = ()
    """The inputs that have no value."""


class FileText(str):
    """A value read from a file. Unless it is free text, the BOM and last line end go."""


def input_type(workspace: Workspace, spec: Input) -> InputType:
    """The type of an input."""
    return workspace.plugins.one(InputType, spec.type, code=ExitCode.INVALID)


def input_choices(workspace: Workspace, spec: Input) -> Sequence[str]:
    """The only values allowed, or none if any is."""
    kind = input_type(workspace, spec)
    return spec.choices or (kind.choices(spec, workspace) if kind.choices else ())


def input_schema(workspace: Workspace, spec: Input) -> dict[str, JSON]:
    """The JSON Schema of an input's value."""
    if spec.schema is not None:
        return dict(spec.schema)
    kind = input_type(workspace, spec)
    schema = dict(kind.schema)
    is_text = schema.get("type") == "string"
    if spec.message:
        schema["description"] = spec.message
    if facts := computed_facts(spec):
        schema["description"] = f"{spec.message} ({'; '.join(facts)})".strip()
    if choices := input_choices(workspace, spec):
        schema["enum"] = [c if is_text else parse_input(workspace, spec, c).data for c in choices]
    if spec.validate and is_text:
        schema["pattern"] = spec.validate
    if spec.default and not kind.secret:
        default = spec.default
        schema["default"] = default if is_text else parse_input(workspace, spec, default).data
    return schema


def computed_facts(spec: Input) -> list[str]:
    """For a reader: the commands that give an input's default and choices."""
    commands = {"default": spec.default_command, "choices": spec.choices_command}
    return [f"{key} from `{' '.join(text.split())}`" for key, text in commands.items() if text]


def as_text(given: JSON) -> str:
    """A value from a program as a person would have typed it."""
    if isinstance(given, bool | int | float | list | tuple | dict):
        return json.dumps(given, ensure_ascii=False)
    return os.fsdecode(given) if isinstance(given, bytes) else str(given)


def parse_input(workspace: Workspace, spec: Input, given: JSON) -> Value:
    """Check one value, whatever its source. Raises TaskpError, which never shows a secret."""
    kind = input_type(workspace, spec)
    text = as_text(given)

    def refuse(why: str, hint: str | None = None) -> TaskpError:
        is_hidden = kind.secret or is_credential(spec.name, text)
        shown = "the value" if is_hidden else json.dumps(text[:60], ensure_ascii=False)
        return TaskpError(f"{spec.name}: {why.replace('{}', shown, 1)}", hint=hint)

    if len(text.encode(errors="replace")) > VALUE_LIMIT:
        raise refuse("the value is larger than the limit of 10 MB", "pass the path of a file.")
    if isinstance(given, FileText) and (
        kind.secret
        or kind.parse
        or kind.choices
        or spec.choices
        or spec.validate
        or spec.choices_command
    ):
        text = text.removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
    if "\0" in text:
        raise refuse("the value contains a NUL byte, which shells do not support")
    if not text and not spec.may_be_empty:
        if spec.required and spec.default != "":
            raise refuse("a value is required")
        return _left_out(kind)
    try:
        data = kind.parse(text, spec, workspace) if kind.parse else text
    except ValueError as error:
        reason = str(error).replace(text, "the value") if kind.secret else error
        raise refuse(f"{{}} {reason}") from None
    if isinstance(data, str | bool) and kind.schema.get("type") in ("string", "boolean"):
        text = as_text(data)
    elif isinstance(data, int | float):
        text = text.strip()
    if (spec.choices or kind.choices) and text not in (choices := input_choices(workspace, spec)):
        hint = None if kind.secret else did_you_mean(text, choices)
        listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
        raise refuse(f"{{}} is not one of {listed or 'the choices, since there are none'}", hint)
    if spec.validate and not _matches(spec.validate, text):
        raise refuse(f"{{}} does not match {spec.validate}")
    is_free_text = kind.schema.get("type") == "string" and not (spec.choices or kind.choices)
    is_named = is_free_text and kind.widget != "path" and is_credential(spec.name, text)
    return Value(text, data, kind.secret or is_named)


def input_question(workspace: Workspace, skill: Skill, spec: Input, earlier: Values) -> Question:
    """How to ask for an input, given the answers so far."""
    kind = input_type(workspace, spec)
    message = spec.message or spec.name
    if "{" in message:
        template = compile_text(workspace, skill, message, spec.line)
        values = dict.fromkeys([*RESERVED, *template.names], Value("")) | dict(earlier)
        message = plain_text(template.render(workspace, values) or [])
    choices = input_choices(workspace, spec)
    return Question(
        message=message,
        name=spec.name,
        widget="choice" if choices else kind.widget,
        choices=choices,
        default=spec.default,
        secret=kind.secret,
        required=spec.required,
        gate=bool(spec.gate),
        fault=partial(_fault, workspace, spec),
    )


def unknown_input(name: str, names: Collection[str]) -> TaskpError:
    """The error for a name that is not an input."""
    listed = f"the inputs are: {', '.join(names)}." if names else "this skill takes no input."
    return TaskpError(f'unknown input "{name}"', hint=did_you_mean(name, names) or listed)


def collect_inputs(run: Run, compute: Callable[..., Input | None]) -> None:
    """Fill `run.values`: from the request, else the environment, a prompt or the default.

    `compute` runs an input's commands, and gives None where it cannot.
    """
    workspace, skill = run.workspace, run.skill
    progress = run.request.progress
    settled = {**_settle_given(run), **(progress.values if progress else {})}
    missing: list[Input] = []
    for declared in skill.inputs:
        spec, value = declared, settled.get(declared.name)
        if spec.is_computed and not (progress and spec.name in progress.values):
            filled = None if missing else compute(run, spec, is_given=value is not None)
            if filled and value is not None and not value.pending:
                value = parse_input(workspace, filled, value.text)
            elif not filled and value is None and run.request.dry_run:
                secret = input_type(workspace, spec).secret
                value = Value(f"<{spec.name}>", f"<{spec.name}>", secret, pending=True)
            elif not filled and value is None and spec.default_command:
                continue  # It waits for an input that is missing, which is reported below.
            spec = filled or spec
        if value is None and spec.gate and run.request.yes:
            value = Value("true", True)
        if value is None and (spec.ask or spec.needs_value) and not missing:
            answer = run.ask(input_question(workspace, skill, spec, run.values))
            value = None if answer is None else parse_input(workspace, spec, answer)
        if value is None and spec.default is not None:
            value = parse_input(workspace, spec, spec.default)
        if value is None and spec.required and not (spec.gate and run.request.dry_run):
            missing.append(spec)
            continue
        run.set_value(spec.name, value or _left_out(input_type(workspace, spec)))
        for password in secret_texts("", run.values[spec.name].text):  # Those in URLs.
            run.secrets.add(password)
        if spec.gate and not run.values[spec.name].data and not run.request.dry_run:
            asked = input_question(workspace, skill, spec, run.values).message
            raise DeclinedError(
                f'the confirm "{asked}" was declined',
                hint=f"to continue without a prompt, pass --yes or --set {spec.name}=yes.",
            )
    if missing and all(spec.gate for spec in missing):
        asked = input_question(workspace, skill, missing[0], run.values).message
        raise Approval("step", f'the confirm "{asked}"').refusal(None)
    if missing:
        ways = [
            "pass --yes" if s.gate else f"export {s.env}" if s.env else f"pass --set {s.name}=..."
            for s in missing
        ]
        error = MissingInputError(
            f"missing input{'s' if len(missing) > 1 else ''}: {', '.join(s.name for s in missing)}",
            hint=f"cannot prompt: not interactive; {', '.join(ways)}",
        )
        error.inputs = missing
        raise error


def _settle_given(run: Run) -> Mapping[str, Value]:
    """The values that need no question, checked first so that no answer is typed in vain."""
    specs = {spec.name: spec for spec in run.skill.inputs}
    captures = {step.capture: step for step in run.steps if step.capture}
    given: dict[str, JSON] = {
        name: text for name, s in specs.items() if s.env and (text := run.workspace.env.get(s.env))
    }
    problems: list[Problem] = []
    for typed, value in run.request.inputs.items():
        if (name := match_name(typed, [*specs, *captures])) is None:
            if not run.stand_in(typed, as_text(value)):
                problems += unknown_input(typed, specs).problems
        elif value is not None:
            given[name] = value
    settled: dict[str, Value] = {}
    for name, value in given.items():
        try:
            if name in specs and _is_placeholder(run, as_text(value)):
                settled[name] = Value(as_text(value), value, pending=True)
            elif name in specs:
                settled[name] = parse_input(run.workspace, specs[name], value)
            else:
                run.set_value(name, Value(as_text(value), as_text(value), captures[name].secret))
        except TaskpError as error:
            problems += error.problems
    if problems:
        raise TaskpError.of(problems, ExitCode.FAILED)
    return settled


def _is_placeholder(run: Run, text: str) -> bool:
    """Whether a need was given an input that the dry run could not compute."""
    return run.request.dry_run and run.request.is_need and bool(re.search(r"<[\w-]+>", text))


def _matches(pattern: str, text: str) -> bool:
    """As JSON Schema means a pattern: `\\d` is 0 to 9, and `$` forgives no last newline."""
    found = re.search(pattern, text, 0 if pattern.startswith("(?u") else re.ASCII)
    return found is not None and not ("$" in pattern and text[found.end() :] == "\n")


def _left_out(kind: InputType) -> Value:
    return Value(kind.empty, None, kind.secret)


def _fault(workspace: Workspace, spec: Input, text: str) -> str | None:
    try:
        parse_input(workspace, spec, text)
    except TaskpError as error:
        return error.message.removeprefix(f"{spec.name}: ")
    return None
