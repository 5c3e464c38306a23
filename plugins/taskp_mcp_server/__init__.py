"""`taskp serve`: skills as the tools of an MCP server."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Command, Executor, SkillKey, StepKind, hookimpl, lazy

TOOL_MODE = "served-tool"


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="serve",
        help="Offer the skills to an agent as an MCP server.",
        command=lazy("taskp_mcp_server.command:serve"),
        group="Agents",
    )


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="serve", type=bool)
    yield SkillKey(name="read_only", type=bool)


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    yield Executor(name=TOOL_MODE, plan=lazy("taskp_mcp_server.tool_step:plan"))
    yield StepKind(name=TOOL_MODE, run=lazy("taskp_mcp_server.tool_step:run_tool"))
