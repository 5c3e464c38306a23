"""The `mcp` mode and step kind: one call of one tool.

A step's `data` has `server`, `tool` and, optionally, `inputs` to send under their own names.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from taskp import JSON, Parts, Run, Skill, Step, StepCall, TaskpError, Template, Workspace
from taskp_mcp_client import NAME
from taskp_mcp_client.arguments import arguments_of
from taskp_mcp_client.client import cached_catalogue, clients_of, no_such_tool
from taskp_mcp_client.results import result_text, save_file
from taskp_mcp_client.servers import find_server, resolve
from taskp_mcp_client.skills import without_tools


def plan(skill: Skill, workspace: Workspace) -> Sequence[Step]:
    """The one step of a server's action."""
    if "server" not in skill.settings:
        hint = "for a model to use a server, write `mode: agent` and `tools: [mcp:NAME]`."
        raise TaskpError("only a server has the mode mcp", place=skill.place("mode"), hint=hint)
    data = {
        "server": skill.settings["server"],
        "tool": skill.settings.get("tool"),
        "inputs": [spec.name for spec in skill.inputs],
    }
    return [Step(kind=NAME, template=Template.literal("{}"), title=skill.ref, data=data)]


def verify(run: Run, step: Step, parts: Parts) -> None:
    """Refuse a call that could not be made, before anything has run."""
    server = find_server(run.workspace, step.data["server"])
    if step.data["tool"] is None:
        raise without_tools(server.name, known=bool(cached_catalogue(run.workspace, server)))
    resolve(run.workspace, server)
    arguments_of(step, parts, run.values, {})


def describe(run: Run, step: Step, parts: Parts) -> str:
    """The call as it would be sent."""
    name, tool = step.data["server"], step.data["tool"]
    catalogue = cached_catalogue(run.workspace, find_server(run.workspace, name))
    schema = catalogue["tools"].get(tool, {}).get("schema", {}) if catalogue else {}
    arguments = _arguments(run, step, parts, schema, masked=True)
    return f"{name}/{tool} {json.dumps(arguments, ensure_ascii=False)}"


def call_tool(call: StepCall) -> int:
    """Call the tool, and write every block of its result."""
    run, tool = call.run, call.step.data["tool"]
    server = find_server(run.workspace, call.step.data["server"])
    catalogue = cached_catalogue(run.workspace, server, fresh=True)
    with clients_of(run).use(server) as client:
        if not catalogue or tool not in catalogue["tools"]:
            catalogue = client.list_tools(call.cancel)
        if tool not in catalogue["tools"]:
            raise no_such_tool(server, tool, catalogue)
        schema = catalogue["tools"][tool]["schema"]
        result: JSON = client.call_tool(
            tool,
            _arguments(run, call.step, call.parts, schema),
            call.cancel,
            timeout_ms=call.timeout_ms,
            run=run,
        )
    text = result_text(result, lambda kind, data: save_file(run.workspace, kind, data))
    if result.get("isError"):
        raise TaskpError(text.rstrip() or "the tool reported an error, and no reason")
    if run.skill.mode == NAME and "structuredContent" in result:
        run.extra["structured"] = result["structuredContent"]
    if text:
        call.write(text.encode(errors="replace") + (b"" if text.endswith("\n") else b"\n"))
    return 0


def _arguments(run: Run, step: Step, parts: Parts, schema: JSON, *, masked: bool = False) -> JSON:
    arguments = arguments_of(step, parts, run.values, schema, masked=masked)
    if run.skill.mode != NAME or run.frontend.text_inputs:
        return arguments
    # A person can only type `5`; a program that gives "5" means the text.
    texts = {spec.name for spec in run.skill.inputs if spec.type == "text"}
    given = run.request.inputs.items()
    return arguments | {name: v for name, v in given if name in texts and isinstance(v, str)}
