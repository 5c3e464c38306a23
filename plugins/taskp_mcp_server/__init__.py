"""`taskp serve`: skills as the tools of an MCP server."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Command, SkillKey, hookimpl, lazy


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="serve",
        help="Offer the skills to an agent as an MCP server.",
        command=lazy("taskp_mcp_server.command:serve"),
    )


@hookimpl
def taskp_settings() -> Iterator[SkillKey]:
    yield SkillKey(name="serve", type=bool)
