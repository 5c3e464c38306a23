"""Functions among an agent skill's tools: `NAME`, `function:NAME` or `function:*`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from taskp import (
    JSON,
    ExitCode,
    Request,
    Skill,
    TaskpError,
    Tool,
    did_you_mean,
    input_schema,
    require_trust,
)
from taskp.process import Cancel
from taskp.tools import ToolContext, ToolResult
from taskp_functions import find_functions, python_files
from taskp_functions.files import claims_in

if TYPE_CHECKING:
    from taskp import Run


@contextmanager
def open_tools(run: Run, specs: Sequence[str]) -> Iterator[Sequence[Tool]]:
    """The functions that the specs name."""
    names = [spec for spec in specs if spec != "*"]
    if "*" in specs:
        names += [each.name for each in find_functions(run.workspace, None) if not each.error]
    yield [_tool(run, _trusted(run, name)) for name in dict.fromkeys(names)]


def _trusted(run: Run, name: str) -> Skill:
    """The function as its file has it now. Even its description steers a model."""
    workspace = run.workspace
    if (listing := next(iter(find_functions(workspace, name)), None)) is None:
        near = did_you_mean(name, (each.name for each in find_functions(workspace, None)))
        hint = near or "write it in a file in .taskp/plugins."
        raise TaskpError(f'no function named "{name}"', code=ExitCode.INVALID, hint=hint)
    accepted = map(Path, run.descent().accepted)
    claims = list(claims_in(listing.scope, python_files(workspace)[listing.scope]))
    require_trust(workspace, run.frontend, claims, accepted=accepted)
    if (skill := listing.load(False)).problems:
        raise TaskpError.of(skill.problems)
    return skill


def _tool(run: Run, skill: Skill) -> Tool:
    properties = {spec.name: input_schema(run.workspace, spec) for spec in skill.inputs}
    if rest := skill.settings["rest"]:
        properties[rest] = {"type": "array", "items": {"type": "string"}}
    schema: dict[str, JSON] = {"type": "object", "properties": properties}
    if required := [spec.name for spec in skill.inputs if spec.needs_value]:
        schema["required"] = required
    call = partial(_call, run, skill.ref)
    return Tool(name=skill.ref, description=skill.description, schema=schema, function=call)


def _call(run: Run, name: str, arguments: dict[str, JSON], context: ToolContext) -> ToolResult:
    skill, given = _trusted(run, name), dict(arguments)
    rest = given.pop(skill.settings["rest"], None) or ()
    for spec in skill.inputs:
        if spec.type == "json" and given.get(spec.name) is not None:
            given[spec.name] = json.dumps(given[spec.name])
    request = Request(skill=skill, inputs=given, arguments=rest, yes=run.request.yes)
    result = run.child(request, workspace=context.workspace, cancel=Cancel(context.cancel))
    if result.error:
        return ToolResult(result.log.strip() or result.error.message, failed=True)
    return ToolResult(result.output.removesuffix("\n"))
