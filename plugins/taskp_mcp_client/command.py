"""The `mcp` command."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from taskp import JSON, Frontend, TaskpError, Workspace, is_trusted, require_trust
from taskp.cli import console_run, harmless, print_json, say, show, table
from taskp_mcp_client import Server
from taskp_mcp_client.client import cached_catalogue, fetch_catalogue
from taskp_mcp_client.servers import (
    claim_of,
    fault_of,
    find_server,
    resolve,
    servers_by_name,
    transport_of,
)

if TYPE_CHECKING:
    from taskp.process import Cancel


def _complete(ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    return [name for name in servers_by_name(ctx.obj) if name.startswith(start)]


@click.group("mcp")
def mcp() -> None:
    """Manage the MCP servers that taskp connects to, and add taskp to a coding agent."""


@mcp.command("list")
@click.option("--json", is_flag=True, help="Print a JSON array.")
@click.pass_obj
def list_(workspace: Workspace, json: bool) -> None:
    """List the servers and their cached tools. Starts nothing."""
    entries = [_entry(workspace, server) for server in servers_by_name(workspace).values()]
    if json:
        print_json(entries)
    elif entries:
        rows = [[(e["name"], "bold cyan"), e["scope"], e["transport"], _state(e)] for e in entries]
        show(table(rows))
    else:
        say("No MCP servers here. Define one under [mcp.servers.NAME] in .taskp/config.toml.")


@mcp.command()
@click.argument("servers", nargs=-1, metavar="[SERVER]...", shell_complete=_complete)
@click.pass_obj
def refresh(workspace: Workspace, servers: Sequence[str]) -> None:
    """Refresh the cached tools of the named servers, or of all."""
    chosen = [find_server(workspace, name) for name in servers or servers_by_name(workspace)]
    if not chosen:
        say("No MCP servers here.")
    failures: list[TaskpError] = []
    with console_run(workspace) as (frontend, cancel), ThreadPoolExecutor(8) as pool:
        require_trust(workspace, frontend, [claim_of(server) for server in chosen])
        fetch = partial(_fetch, workspace, cancel=cancel, restart=True)
        for server, future in [(server, pool.submit(fetch, server)) for server in chosen]:
            try:
                show(harmless(f"{server.name}: {future.result()}"))
            except TaskpError as error:
                failures.append(error)
    if failures:
        raise TaskpError.of([p for error in failures for p in error.problems], failures[0].code)


@mcp.command()
@click.argument("server", shell_complete=_complete)
@click.pass_obj
def login(workspace: Workspace, server: str) -> None:
    """Log in to a server with OAuth, in your browser."""
    from taskp_mcp_client.login import log_in

    log_in(workspace, found := _trusted(workspace, server))
    say(f"Logged in to {server}.")
    show(harmless(f"{server}: {_fetch(workspace, found, restart=True)}"))


@mcp.command()
@click.argument("server", shell_complete=_complete)
@click.pass_obj
def logout(workspace: Workspace, server: str) -> None:
    """Revoke and delete your tokens for a server."""
    from taskp_mcp_client.login import log_out

    outcomes = {
        True: f"Logged out of {server}.",
        False: f"Deleted the tokens for {server}; its authorization server did not revoke them.",
        None: f"You were not logged in to {server}.",
    }
    say(outcomes[log_out(workspace, _trusted(workspace, server))])


@mcp.command()
@click.argument("client", type=click.Choice(["claude", "codex", "gemini", "opencode"]))
@click.pass_obj
def install(workspace: Workspace, client: str) -> None:
    """Add `taskp serve` to a coding agent's config. The rest of the file is kept.

    Run it again after you add an input with `env:`, so that the agent passes that variable on.
    """
    from taskp_mcp_client.install import install as add_server

    path, changed = add_server(workspace, client)
    say(
        f"Added taskp to {path}. Restart {client} to use it."
        if changed
        else f"{path} is up to date."
    )


def probes(workspace: Workspace) -> Iterator[tuple[str, Callable[[Frontend, Cancel], str]]]:
    """Each server as `taskp daemon ping` tries it."""

    def probe(server: Server, frontend: Frontend, cancel: Cancel) -> str:
        require_trust(workspace, frontend, [claim_of(server)])
        return harmless(f"{server.name} listed {_fetch(workspace, server, cancel=cancel)}")

    return ((name, partial(probe, server)) for name, server in servers_by_name(workspace).items())


def _trusted(workspace: Workspace, name: str) -> Server:
    server = find_server(workspace, name)
    with console_run(workspace) as (frontend, _):
        require_trust(workspace, frontend, [claim_of(server)])
    return server


def _fetch(
    workspace: Workspace, server: Server, *, cancel: Cancel | None = None, restart: bool = False
) -> str:
    return _count(len(fetch_catalogue(workspace, server, cancel, restart=restart)["tools"]))


def _count(tools: int) -> str:
    return f"{tools} tool{'s' if tools != 1 else ''}"


def _entry(workspace: Workspace, server: Server) -> dict[str, JSON]:
    catalogue = cached_catalogue(workspace, server)
    error, logged_in = fault_of(server), False
    with suppress(TaskpError):
        logged_in = bool(resolve(workspace, server).get("tokens"))
    return {
        "name": server.name,
        "scope": server.scope.kind,
        "path": str(server.path),
        "transport": transport_of(server),
        "trusted": is_trusted(workspace, claim_of(server)),
        "logged_in": logged_in,
        "tools": catalogue and list(catalogue["tools"]),
        "cache_age_seconds": catalogue and round(time.time() - catalogue["at"]),
        "error": error,
    }


def _state(entry: JSON) -> str:
    if entry["error"]:
        return f"broken: {entry['error']}"
    facts = {
        "tools not known yet" if entry["tools"] is None else _count(len(entry["tools"])): True,
        "not trusted": not entry["trusted"],
        "logged in": entry["logged_in"],
    }
    return ", ".join(fact for fact, holds in facts.items() if holds)
