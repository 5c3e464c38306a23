"""What a client is told of the server and of each tool."""

from __future__ import annotations

import re
from contextlib import suppress

from mcp import types

from taskp import Skill, TaskpError, Workspace, plan_skill
from taskp_mcp_server.catalog import Entry
from taskp_mcp_server.names import CANCEL, RESUME, WAIT
from taskp_mcp_server.parameters import output_schema
from taskp_mcp_server.transcript import sendable

INSTRUCTIONS = f"""\
These tools are this project's own procedures (taskp skills): its tasks, runbooks and docs. When \
one fits the job, call it rather than running the same commands in a shell: it checks its inputs, \
asks the user for any approval and records the run.

Every result names its run. A result that starts with NOT FINISHED means that the run is still \
going: call {WAIT} for its result or {CANCEL} to stop it, and never start it a second time. After \
a failure, fix the cause and call {RESUME}, which does not repeat finished steps. Only the user \
can approve a step; if a run stops for that, tell them the command that the result gives."""


def describe_tool(workspace: Workspace, name: str, entry: Entry) -> types.Tool:
    """An entry of the tool list."""
    skill, annotations = entry.skill, None
    if skill and _has_approvals(workspace, skill):
        annotations = types.ToolAnnotations(read_only_hint=False, destructive_hint=True)
    elif skill.settings.get("read_only") if skill else entry.tool and entry.tool.read_only:
        annotations = types.ToolAnnotations(read_only_hint=True)
    return types.Tool(
        name=name,
        title=sendable(entry.ref) if entry.ref != name else None,
        description=sendable(entry.description),
        input_schema=sendable(dict(entry.schema)),
        output_schema=sendable(output_schema(skill)) if skill else None,
        annotations=annotations,
    )


def _has_approvals(workspace: Workspace, skill: Skill) -> bool:
    if any(spec.gate for spec in skill.inputs):
        return True
    # Planning thousands of skills would slow the list down, and few mention either word.
    if re.search("confirm|manual", skill.body, re.IGNORECASE):
        with suppress(TaskpError):
            return any(step.confirm or step.manual for step in plan_skill(workspace, skill))
    return False
