"""From a server's definition to all that a connection needs, in any process."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from taskp import (
    JSON,
    SHORTEST_GUESS,
    Claim,
    ExitCode,
    Place,
    Secrets,
    TaskpError,
    Workspace,
    did_you_mean,
    digest,
    url_credentials,
)
from taskp.files import write_atomically
from taskp_mcp_client import Server, all_servers

INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_NETWORK = (
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "NODE_USE_ENV_PROXY", "NODE_USE_SYSTEM_CA"),
)
_LOCAL_KEYS = ("command", "args", "env", "cwd")
_REMOTE_KEYS = ("url", "headers", "headers_env", "oauth")
_VARIABLE = re.compile(r"(\$?)\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^{}]*))?\}")


def servers_by_name(workspace: Workspace) -> dict[str, Server]:
    """The server that each name means."""
    winners: dict[str, Server] = {}
    for server in all_servers(workspace):
        winners.setdefault(server.name, server)
    return winners


def find_server(workspace: Workspace, name: str) -> Server:
    """The server of that name."""
    if server := (servers := servers_by_name(workspace)).get(name):
        return server
    hint = did_you_mean(name, servers) or f"define it under [mcp.servers.{name}] in config.toml."
    raise TaskpError(f'no MCP server named "{name}"', code=ExitCode.CONFIG, hint=hint)


def claim_of(server: Server) -> Claim:
    """What the user trusts when they trust the server."""
    definition = ({"cwd": str(server.cwd)} if server.cwd else {}) | dict(server.settings)
    content = json.dumps(definition, sort_keys=True, ensure_ascii=False)
    return Claim(
        f"the MCP server {server.name}", server.scope, server.path, content, not server.imported
    )


def transport_of(server: Server) -> str:
    """`stdio`, `http` or `sse`, as it was given or as it follows from the other keys."""
    url = server.settings.get("url")
    is_sse = str(url).partition("?")[0].rstrip("/").endswith("/sse")
    return str(
        server.settings.get("transport") or ("sse" if is_sse else "http" if url else "stdio")
    )


def fault_of(server: Server) -> str | None:
    """What is wrong with a definition, whatever the environment."""
    if server.error:
        return server.error
    if not re.fullmatch(r"[^\s:/-][^\s:/]*", server.name):
        return "its name must have no space, colon or slash, and no leading dash"
    transport, settings = transport_of(server), server.settings
    own, foreign = (
        (_LOCAL_KEYS, _REMOTE_KEYS) if transport == "stdio" else (_REMOTE_KEYS, _LOCAL_KEYS)
    )
    if not settings.get(own[0]):
        return f"it needs a {own[0] if 'transport' in settings else 'command or a url'}"
    if stray := [key for key in foreign if settings.get(key)]:
        return f"{stray[0]} cannot be used with the transport {transport}"
    if "client_id" in (oauth := settings.get("oauth", {})) and "issuer" not in oauth:
        return "oauth.client_id needs oauth.issuer, where that client is registered"
    return None


def config_error(server: Server, message: str, hint: str | None = None) -> TaskpError:
    """An error in the definition of a server."""
    place = Place(str(server.path), server.line)
    message = f"MCP server {server.name}: {message}"
    return TaskpError(message, code=ExitCode.CONFIG, place=place, hint=hint)


def resolve(workspace: Workspace, server: Server, *, cwd: Path | None = None) -> dict[str, JSON]:
    """The settings of a session. Sessions are shared only where all of them are equal.

    `cwd` stands in for the working directory, where a global server starts.
    """
    if fault := fault_of(server):
        raise config_error(server, fault)
    given, secrets = _expand(workspace, server)
    settings = {
        "label": server.name,
        "transport": transport_of(server),
        "connect_timeout_ms": server.settings.get("connect_timeout_ms", 30_000),
        "secrets": secrets,
    }
    own = (cwd or workspace.cwd) if server.scope.kind == "global" else server.scope.root
    if settings["transport"] != "stdio":
        return settings | _remote(workspace, server, given) | {"cwd": str(own)}

    def path(text: str) -> str:
        return f"{workspace.home}{text[1:]}" if text == "~" or text.startswith("~/") else text

    base = server.cwd or (server.scope.root if "cwd" in given else own)
    directory = base / path(given.get("cwd", ""))
    if not directory.is_dir():
        raise config_error(server, f"cannot start in {directory}, which is not a directory")
    inherited = {
        name: workspace.env[name] for name in INHERITED + _NETWORK if name in workspace.env
    }
    secrets += [text for value in inherited.values() for text in url_credentials(value)]
    return settings | {
        "argv": [path(word) for word in (given["command"], *given.get("args", ()))],
        "cwd": str(directory),
        # After `rm -r` and a new clone, a warm server would still be in the removed directory.
        "inode": directory.stat().st_ino,
        "env": inherited | given.get("env", {}),
    }


def hidden(settings: JSON) -> Secrets:
    """The values that the environment gave these settings, which no error may show."""
    secrets = Secrets()
    for secret in settings["secrets"]:
        secrets.add(secret)
    return secrets


def masked(settings: JSON, text: str) -> str:
    """A message without those values."""
    return hidden(settings).mask(text)


def token_directory(workspace: Workspace, url: str) -> Path:
    """Where the tokens for one address lie. It exists from a login to the logout."""
    return workspace.state_directory / "mcp-tokens" / digest(url)


def want_scopes(settings: JSON, more: Sequence[str] = ()) -> list[str]:
    """The scopes that the server has demanded since the first login, with `more` added to them."""
    if not settings["tokens"]:
        return []
    path = Path(settings["tokens"], "wanted-scopes")
    wanted = sorted({*(path.read_text().split() if path.exists() else ()), *more})
    if more:
        write_atomically(path, " ".join(wanted).encode(), private=True)
    return wanted


def _remote(workspace: Workspace, server: Server, given: JSON) -> dict[str, JSON]:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url := given["url"])
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise config_error(server, "its url is not an http:// or https:// address")
    headers = given.get("headers_env", {}) | given.get("headers", {})
    for name, value in headers.items():
        if not re.fullmatch(r"[\t -~]*", value.strip()):
            raise config_error(server, f"the header {name} contains a line break, or is not ASCII")
    tokens = token_directory(workspace, url)
    return {
        "url": url,
        "headers": {name: value.strip() for name, value in headers.items()},
        "oauth": given.get("oauth", {}),
        "tokens": str(tokens) if os.path.isdir(tokens) else None,
    }


def _expand(workspace: Workspace, server: Server) -> tuple[JSON, list[str]]:
    """The settings with `${VAR}` filled in, and the values that messages must not show."""
    unset: dict[str, None] = {}
    secrets: set[str] = set()

    def fill(match: re.Match[str]) -> str:
        escape, name, fallback = match.groups()
        value = workspace.env.get(name)
        if escape:
            return match[0][1:]
        if not value and fallback is not None:
            return fallback
        if value is None:
            unset[name] = None
        elif len(value) >= SHORTEST_GUESS and name not in (*INHERITED, "PWD"):
            secrets.add(value)
        return value or ""

    def walk(data: JSON) -> JSON:
        if isinstance(data, dict):
            return {key: walk(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [walk(item) for item in data]
        return _VARIABLE.sub(fill, str(data))

    given = {k: walk(v) for k, v in server.settings.items() if k in _LOCAL_KEYS + _REMOTE_KEYS}
    if unset:
        names, first = ", ".join(unset), next(iter(unset))
        hint = f"export it, or give a default as in ${{{first}:-text}}."
        raise config_error(server, f"{names} {'is' if len(unset) == 1 else 'are'} not set", hint)
    return given, sorted(secrets)
