"""The shape of `[mcp.servers]`."""

from __future__ import annotations

from typing import Literal, TypedDict

from taskp.validation import Positive


class OAuth(TypedDict, total=False):
    """For an authorization server that needs more than it can be asked for."""

    scopes: list[str]
    issuer: str
    client_id: str
    client_secret: str
    redirect_uri: str


class ServerTable(TypedDict, total=False):
    """One MCP server: a `command` to start, or a `url` to reach."""

    description: str
    transport: Literal["stdio", "http", "sse"]
    command: str
    args: list[str]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]
    headers_env: dict[str, str]
    oauth: OAuth
    timeout_ms: Positive
    connect_timeout_ms: Positive
    pool: bool


Servers = dict[str, ServerTable]
