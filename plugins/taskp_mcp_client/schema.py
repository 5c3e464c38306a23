"""The shape of `[mcp.servers]`."""

from __future__ import annotations

from typing import Annotated, Literal, TypedDict

from taskp.validation import Meta, Milliseconds


class OAuth(TypedDict, total=False):
    """For an authorization server that needs more than it can be asked for."""

    scopes: Annotated[list[str], Meta(description="Overrides the scopes that the server suggests.")]
    issuer: Annotated[str, Meta(description="The authorization server that knows the client.")]
    client_id: Annotated[str, Meta(description="A client that is registered already.")]
    client_secret: Annotated[str, Meta(description="That client's secret, if it has one.")]
    redirect_uri: Annotated[str, Meta(description="The loopback address, if its port is fixed.")]


class ServerTable(TypedDict, total=False):
    """One MCP server: a `command` to start, or a `url` to reach."""

    description: Annotated[str, Meta(description="Its line in the list of skills.")]
    transport: Annotated[
        Literal["stdio", "http", "sse"],
        Meta(description="Inferred from the other keys if omitted."),
    ]
    command: Annotated[str, Meta(description="The program to start. No shell reads it.")]
    args: Annotated[list[str], Meta(description="The program's arguments.")]
    env: Annotated[dict[str, str], Meta(description="The program's variables.")]
    cwd: Annotated[str, Meta(description="Where the program starts.")]
    url: Annotated[str, Meta(description="The address of a remote server.")]
    headers: Annotated[dict[str, str], Meta(description="Sent with every request.")]
    headers_env: Annotated[dict[str, str], Meta(description="The same as headers.")]
    oauth: OAuth
    timeout_ms: Annotated[Milliseconds, Meta(description="The limit for one call.")]
    connect_timeout_ms: Annotated[
        Milliseconds, Meta(description="The limit for starting, and for listing tools.")
    ]
    pool: Annotated[bool, Meta(description="Whether the daemon may keep it running.")]


Servers = dict[str, ServerTable]
