"""`mcp` and `mcp-remote` apps as servers of the MCP client."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import takewhile

from taskp import JSON, TaskpError, Workspace, as_text
from taskp.files import read_text
from taskp_mcp_client import Server
from taskp_toolkit.levels import App, Toolkit

_TRANSPORTS = {"stdio": "stdio", "sse": "sse", "http": "http", "streamable-http": "http"}


def servers_of(toolkit: Toolkit) -> Iterator[Server]:
    """Each app that is a server. One that is not enabled serves only workflows."""
    for app in toolkit.apps("mcp", "mcp-remote"):
        if not app.is_server:
            continue
        settings: Mapping[str, JSON] = {}
        errors = [problem.message for problem in app.problems if problem.severity == "error"]
        try:
            settings = _settings(toolkit.workspace, app)
        except TaskpError as error:
            errors.append(error.message)
        yield Server(
            name=app.name,
            scope=app.level.scope,
            path=app.level.path,
            settings=settings,
            description=app.details["description"],
            cwd=app.level.cwd,
            line=app.details["line"],
            error=errors[0] if errors else None,
            listed=app.name in toolkit.enabled,
        )


def _settings(workspace: Workspace, app: App) -> dict[str, JSON]:
    given = {key: value for key, value in app.details["server"].items() if value}
    if app.details["config"]:
        given = _read_config(workspace, app) | given
    transport = str(given.get("transport", "")).lower().replace("_", "-")
    if transport not in (*_TRANSPORTS, "mcp-remote", ""):
        raise TaskpError(f'the transport "{transport}" is not one of {", ".join(_TRANSPORTS)}')
    settings: dict[str, JSON] = {
        "transport": _TRANSPORTS.get(transport),
        "url": given.get("url") or given.get("server_url"),
        "headers": _table(given, "headers"),
    }
    if given.get("command"):
        words = _words(given, "command")
        assigned = list(takewhile(re.compile(r"[A-Za-z_]\w*=").match, words[:-1]))
        command, *args = words[len(assigned) :] + _words(given, "args") or [""]
        env = _table(given, "env") | dict(word.split("=", 1) for word in assigned)
        settings |= {"command": command, "args": args, "env": env}
    return {key: _braced(workspace, value) for key, value in settings.items() if value}


def _read_config(workspace: Workspace, app: App) -> dict[str, JSON]:
    path = app.level.resolve(workspace, app.details["config"])
    try:
        table = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise TaskpError(f"{path} is not JSON: {error}") from None
    if not isinstance(table, dict):
        raise TaskpError(f"{path} must contain a JSON object")
    return table


def _words(given: JSON, key: str) -> list[str]:
    value = given.get(key) or []
    if isinstance(value, list):
        return [as_text(word) for word in value]
    try:
        words = shlex.split(as_text(value))
    except ValueError as error:
        raise TaskpError(f"its {key} cannot be split into words: {str(error).lower()}") from None
    if operator := next((word for word in words if re.match(r"&&|[|;]|\d?[<>]", word)), None):
        raise TaskpError(f'no shell reads its {key}; for {operator}, write [bash, -c, "..."]')
    return words


def _table(given: JSON, key: str) -> dict[str, str]:
    if not isinstance(table := given.get(key) or {}, dict):
        raise TaskpError(f"{key} must be a table of names and values")
    return {name: as_text(value) for name, value in table.items()}


def _braced(workspace: Workspace, value: JSON) -> JSON:
    """The client fills in `${NAME}`. TASAK also takes `$NAME`, where that variable is set."""
    if isinstance(value, dict):
        return {key: _braced(workspace, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_braced(workspace, item) for item in value]
    return re.sub(
        r"\$(\w+)", lambda m: f"${{{m[1]}}}" if m[1] in workspace.env else m[0], str(value)
    )
