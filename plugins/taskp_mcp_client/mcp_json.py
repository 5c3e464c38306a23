"""The servers in a project's `.mcp.json`, the file that Claude Code and other agents read."""

from __future__ import annotations

import json
import os
from itertools import pairwise
from pathlib import Path

from taskp import JSON, ExitCode, Scope, TaskpError, Workspace
from taskp.files import read_text
from taskp_mcp_client import Server

_KEYS = ("command", "args", "env", "cwd", "url", "headers", "description")
_TRANSPORTS = {"streamable-http": "http", "streamable_http": "http", "streamablehttp": "http"}


def read_servers(workspace: Workspace, scope: Scope, path: Path) -> list[Server]:
    """Its servers, except taskp itself. A file that cannot be read gives one broken server."""
    try:
        text = read_text(path, code=ExitCode.CONFIG)
        entries = workspace.cache.get(f"servers in {path}", text, lambda: _parse(text))
    except TaskpError as error:
        entries = [[path.name, {}, error.message]]
    return [
        Server(name, scope, path, table, table.get("description", ""), error=error, imported=True)
        for name, table, error in entries
    ]


def _parse(text: str) -> list[tuple[str, JSON, str | None]]:
    from taskp.validation import validate
    from taskp_mcp_client.schema import ServerTable

    try:
        data = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise TaskpError(f"invalid JSON: {error}") from None
    # A Claude Code plugin's file may list its servers at the top level.
    servers = data.get("mcpServers", data.get("servers", data)) if isinstance(data, dict) else data
    if not isinstance(servers, dict):
        raise TaskpError("mcpServers must be a JSON object")
    entries = []
    for name, entry in servers.items():
        if isinstance(entry, dict) and not entry.get("disabled"):
            given = {key: entry[key] for key in _KEYS if key in entry}
            if kind := entry.get("type"):
                given["transport"] = _TRANSPORTS.get(str(kind).lower(), kind)
            table, faults = validate(ServerTable, given)
            if faults or not _is_taskp(table):
                entries.append(
                    (name, {} if faults else table, faults[0].message if faults else None)
                )
    return entries


def _is_taskp(table: JSON) -> bool:
    """Also behind `uvx`, `python -m` or `sh -c`."""
    words = " ".join([table.get("command", ""), *table.get("args", ())]).split()
    return any((os.path.basename(a), b) == ("taskp", "serve") for a, b in pairwise(words))
