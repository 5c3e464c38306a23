"""Logging in to a server with OAuth, and out again."""

from __future__ import annotations

import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import anyio
from mcp.client import oauth

from taskp import JSON, TaskpError, Workspace
from taskp.files import make_private_directory
from taskp_mcp_client import Server
from taskp_mcp_client.remote import user_auth
from taskp_mcp_client.servers import config_error, masked, resolve, token_directory, want_scopes

T = TypeVar("T")


def log_in(workspace: Workspace, server: Server) -> None:
    """Send the user to the authorization server, by the browser and a printed address."""
    settings = _settings(workspace, server)
    if any(name.lower() == "authorization" for name in settings["headers"]):
        hint = "remove that header to log in with OAuth."
        raise config_error(server, "it has its own Authorization header", hint)
    is_first = not settings["tokens"]
    directory = make_private_directory(token_directory(workspace, settings["url"]))
    challenge = None
    if scopes := want_scopes(settings):
        params = {"error": "insufficient_scope", "scope": " ".join(scopes)}
        challenge = oauth.Challenge(server_url=settings["url"], params=params)
    authorize = partial(oauth.authorize_in_browser, challenge=challenge)
    try:
        _with_auth(settings | {"tokens": str(directory)}, "log in to", authorize)
    except BaseException:
        if is_first:
            shutil.rmtree(directory)
        raise


def log_out(workspace: Workspace, server: Server) -> bool | None:
    """Delete the tokens. Says whether they were revoked too; None if there were none."""
    settings = _settings(workspace, server)
    if not settings["tokens"]:
        return None
    try:
        return _with_auth(settings, "log out of", oauth.UserAuth.delete_tokens)
    except TaskpError:
        return False
    finally:
        shutil.rmtree(settings["tokens"])


def _settings(workspace: Workspace, server: Server) -> JSON:
    settings = resolve(workspace, server)
    if settings["transport"] == "stdio":
        hint = "a server that taskp starts takes its key from `env`."
        raise config_error(server, "it has no url to log in to", hint)
    return settings


def _with_auth(settings: JSON, doing: str, action: Callable[[oauth.UserAuth], Awaitable[T]]) -> T:
    try:
        return anyio.run(action, user_auth(settings, oauth.authorize_in_browser))
    except TaskpError as error:
        raise TaskpError(f"MCP server {settings['label']} {error}", code=error.code) from None
    except oauth.OAuthError as error:
        hint = None
        if isinstance(error, oauth.PreRegistrationRequiredError):
            hint = f"register a client at {error.issuer}, and give it under the server's `oauth`."
        reason = masked(settings, ": ".join(filter(None, [str(error), error.description])))
        raise TaskpError(f"cannot {doing} {settings['label']}: {reason}", hint=hint) from None
