"""The `function` mode and step kind: one call, in a process of its own."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from taskp import JSON, Parts, Skill, Step, TaskpError, Template, Workspace
from taskp_functions import NAME

if TYPE_CHECKING:
    from taskp import Run, StepCall

CHILD = os.path.join(os.path.dirname(__file__), "child.py")
LONGEST_ARGUMENT = 100_000


def plan(skill: Skill, workspace: Workspace) -> Sequence[Step]:
    """The one step of a function."""
    if "function" not in skill.settings:
        hint = "write it in a file in .taskp/plugins."
        message = "only a Python function has the mode function"
        raise TaskpError(message, place=skill.place("mode"), hint=hint)
    template, place = Template.literal(skill.ref), skill.place("function")
    return [Step(kind=NAME, template=template, title=skill.ref, place=place, own_exit_code=True)]


def describe(run: Run, step: Step, parts: Parts) -> str:
    """The call as Python would spell it."""
    given = [f"{name}={value!r}" for name, value in _values(run).items()]
    return f"{run.skill.ref}({', '.join([*given, *map(repr, run.request.arguments)])})"


def call_function(call: StepCall) -> int:
    """Call it. It keeps the user's stdin, unless its values are too long for an argument."""
    run = call.run
    argv = [sys.executable, "-P", CHILD, str(run.skill.path), run.skill.settings["function"]]
    values = json.dumps([_values(run), list(run.request.arguments)])
    if len(values) > LONGEST_ARGUMENT:
        return call.process(argv, stdin=values.encode())
    return call.process([*argv, values])


def _values(run: Run) -> dict[str, JSON]:
    """What was left out stays out, so that Python fills in the default."""
    values = {spec.name: run.values[spec.name] for spec in run.skill.inputs}
    return {n: v.data for n, v in values.items() if v.data is not None or v.text.strip() == "null"}
