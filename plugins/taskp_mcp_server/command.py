"""The `serve` command."""

from __future__ import annotations

import gc
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from taskp import Workspace
from taskp.cli import complete_skill, console_run, say

if TYPE_CHECKING:
    from taskp_mcp_server.loopback import Loopback

DEFAULT_PORT = 7457
WAIT_SECONDS = 240  # Codex ends a call after 300 s, whatever its progress.
TOKEN_VARIABLE = "TASKP_SERVE_TOKEN"


@click.command(
    "serve",
    epilog="""Examples:
taskp serve  # every skill, on stdio
taskp serve --http --port 8765""",
)
@click.option(
    "--allow",
    multiple=True,
    metavar="PATTERN",
    shell_complete=complete_skill,
    help="Offer only what matches, imported skills included. May be repeated.",
)
@click.option(
    "--deny",
    multiple=True,
    metavar="PATTERN",
    shell_complete=complete_skill,
    help="Do not offer what matches. May be repeated.",
)
@click.option("--compact", is_flag=True, help="Offer just list, show and run, for many skills.")
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=WAIT_SECONDS,
    metavar="SECONDS",
    help=f"When a call stops waiting for its run, which continues (default {WAIT_SECONDS}).",
)
@click.option("--http", is_flag=True, help="Serve streamable HTTP on 127.0.0.1, with a token.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"The port for --http (default {DEFAULT_PORT}); 0 takes any free one.",
)
@click.pass_obj
def serve(
    workspace: Workspace,
    allow: Sequence[str],
    deny: Sequence[str],
    compact: bool,
    wait: float,
    http: bool,
    port: int | None,
) -> None:
    """Offer the skills here to an agent, as tools of an MCP server on stdin and stdout.

    A PATTERN is a skill or action, with optional wildcards: deploy, task:add, 'db:*'.
    """
    import asyncio

    from taskp_mcp_server.stdio import Wire

    if port is not None and not http:
        raise click.UsageError("--port needs --http.")
    if not http and os.isatty(0):
        say("Waiting for an MCP client on stdin. Press Ctrl-C to stop.", "dim")
    transport: Wire | Loopback | None = None if http else Wire()
    workspace.require_plugins()

    # The SDK makes many objects as it loads, and none of them is garbage.
    gc.disable()
    from pydantic import BaseModel

    # A session uses few of the SDK's hundreds of models, so each is built when first used.
    BaseModel.model_config["defer_build"] = True
    from taskp_mcp_server.calls import Calls
    from taskp_mcp_server.catalog import ToolCatalog
    from taskp_mcp_server.names import Selection
    from taskp_mcp_server.server import SkillServer

    del BaseModel.model_config["defer_build"]
    gc.freeze()
    gc.enable()

    env = dict(workspace.env)
    token = env.pop(TOKEN_VARIABLE, None)
    workspace.env = env  # Steps have no business with the token.
    catalog = ToolCatalog(workspace, Selection(_patterns(allow), _patterns(deny)))
    if transport is None:
        from taskp_mcp_server.loopback import Loopback

        transport = Loopback(workspace, DEFAULT_PORT if port is None else port, token)
    calls = Calls(wait)
    server = SkillServer(catalog, calls, compact=compact)
    with console_run(workspace, no_input=True) as (_, stop):
        try:
            asyncio.run(server.watching(transport.serve(server, stop)))
        finally:
            calls.close(stop)


def _patterns(options: Sequence[str]) -> list[str]:
    return [pattern.strip() for option in options for pattern in option.split(",")]
