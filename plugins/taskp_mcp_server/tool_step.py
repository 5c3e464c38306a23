"""A served plugin tool as a run of one step, so that hooks and history see the call."""

from __future__ import annotations

from taskp import (
    JSON,
    Approval,
    Skill,
    StateKey,
    Step,
    StepCall,
    TaskpError,
    Template,
    Tool,
    Workspace,
    as_text,
)
from taskp.tools import ToolContext, ToolResult, call_tool
from taskp_mcp_server import TOOL_MODE


class ToolCall:
    """What the client asked for, and what the tool returned."""

    def __init__(self, tool: Tool, arguments: JSON) -> None:
        self.tool, self.arguments = tool, arguments
        self.result: ToolResult | None = None


TOOL_CALL: StateKey[ToolCall] = StateKey()


def tool_skill(workspace: Workspace, tool: Tool) -> Skill:
    """The skill that stands for a tool. As a global one, it needs a project's hooks trusted."""
    scope = workspace.global_scope
    return Skill(
        ref=tool.name, scope=scope, path=workspace.cwd, mode=TOOL_MODE, settings={TOOL_MODE: True}
    )


def plan(skill: Skill, workspace: Workspace) -> list[Step]:
    """The one step."""
    if TOOL_MODE not in skill.settings:
        raise TaskpError(f"a skill cannot have the mode {TOOL_MODE}", place=skill.place("mode"))
    return [Step(kind=TOOL_MODE, template=Template.literal(skill.ref), title=skill.ref)]


def run_tool(call: StepCall) -> int:
    """Call the tool, if the approvers allow it as they would a model's call."""
    run = call.run
    served = run.state[TOOL_CALL]
    name, arguments = served.tool.name, served.arguments
    detail = "\n".join(f"{key}: {as_text(value)}" for key, value in arguments.items())
    run.approve(Approval("tool", f"the call to {name}", detail, name, arguments, False))
    context = ToolContext(run.workspace, call.cancel, run, call.index)
    served.result = result = call_tool(served.tool, arguments, context)
    if result.failed:
        raise TaskpError(result.text)
    call.write(result.text.encode(errors="replace"))
    return 0
