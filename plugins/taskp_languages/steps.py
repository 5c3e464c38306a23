"""Running a step's code with its language's interpreter."""

from __future__ import annotations

import json
import os
import shlex
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from taskp import (
    MASK,
    ExitCode,
    Language,
    Parts,
    Step,
    TaskpError,
    Workspace,
    did_you_mean,
    variable_names,
)

if TYPE_CHECKING:
    from taskp import Run, StepCall

_LONGEST_ARGUMENT = 120_000
_LONGEST_SHOWN = 200


def find_language(workspace: Workspace, step: Step) -> Language:
    """The language of a step: a plugin's, with whatever config changes. Raises TaskpError."""
    tag = step.data["language"]
    offered = {
        n: each for each in workspace.plugins.all(Language) for n in (each.name, *each.aliases)
    }
    tables = {name.lower(): table for name, table in (workspace.config["languages"] or {}).items()}
    language = offered.get(tag) or Language(name=tag, command=())
    table = tables.get(tag) or tables.get(language.name) or {}
    language = replace(language, **{key: v for key, v in table.items() if v is not None})
    if not language.command:
        raise TaskpError(
            f'unknown language "{tag}"',
            code=ExitCode.INVALID,
            place=step.place,
            hint=did_you_mean(tag, {*offered, *tables} - {tag})
            or f'add it to config.toml: [languages.{tag}] with command = ["{tag}"].',
        )
    return language


def missing_interpreter(language: Language, path: str) -> str | None:
    """What to say if the language's interpreter is not on `path`."""
    program = language.command[0]
    files = (os.path.join(folder, program) for folder in path.split(os.pathsep))
    if "/" in program or any(os.access(file, os.X_OK) for file in files):
        return None
    return f"{program} is not on PATH, and `{language.name} run` needs it"


def run_program(call: StepCall) -> int:
    """Run the code. Its values arrive as JSON on a pipe, and the run's arguments after its own."""
    run, step = call.run, call.step
    language = find_language(run.workspace, step)
    # Blank lines keep the line numbers in the interpreter's messages those of the skill's file.
    code = language.prelude + "\n" * (step.place.line if step.place else 1) + step.data["code"]
    if "{code}" in language.arguments and len(os.fsencode(code)) > _LONGEST_ARGUMENT:
        raise TaskpError("its code is longer than 120 KB", hint="move it to a file.")
    values = run.values_for(step)
    wanted = {*variable_names(run.skill, run.steps), *step.template.names}
    inputs = {name: value.data for name, value in values.items() if name in wanted}
    fills = {"{code}": code, "{skill}": str(run.skill.path)}
    with ExitStack() as stack:
        if "{file}" in language.arguments:
            from tempfile import TemporaryDirectory

            folder = stack.enter_context(TemporaryDirectory(prefix="taskp-"))
            fills["{file}"] = os.path.join(folder, f"step{language.suffix}")
            with open(fills["{file}"], "wb") as file:
                file.write(os.fsencode(code))
        own = [fills.get(word, word) for word in language.arguments]
        given = run.request.arguments if run.skill.arguments == "words" else ()
        argv = [*language.command, *own, *given]
        return call.process(argv, pipes={"TASKP_INPUTS": json.dumps(inputs).encode()})


def verify_program(run: Run, step: Step, parts: Parts) -> None:
    """Warn of a missing interpreter. It is not an error, since an earlier step may install it."""
    path = run.environment().get("PATH", os.defpath)
    if missing := missing_interpreter(find_language(run.workspace, step), path):
        run.workspace.warn(missing)


def describe_program(run: Run, step: Step, parts: Parts) -> str:
    """The code, below its interpreter and the values that it reads."""
    language, values = find_language(run.workspace, step), run.values_for(step)
    lines = [f"({shlex.join(language.command)})"]
    for name in step.template.names:
        value = values.get(name)
        shown = json.dumps(value.data, ensure_ascii=False) if value else f"<{name}>"
        shown = shown[:_LONGEST_SHOWN] + ("..." if len(shown) > _LONGEST_SHOWN else "")
        lines.append(f"(inputs: {name} = {MASK if value and value.secret else shown})")
    return "\n".join([*lines, step.data["code"]])
