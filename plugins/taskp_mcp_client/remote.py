"""The streamable HTTP and SSE transports, and OAuth for both."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client import oauth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from taskp import JSON, ExitCode, TaskpError


class Remote:
    """A server at an address."""

    def __init__(self, settings: JSON, message_limit: int) -> None:
        self.status: int | None = None
        """The HTTP status with which it refused the last request, if it did."""
        self._settings, self._limit = settings, message_limit

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        """Connect. Nothing here opens a browser: only `taskp mcp login` does."""
        url, headers = self._settings["url"], self._settings["headers"]
        own_key = any(name.lower() == "authorization" for name in headers)
        http = httpx2.AsyncClient(
            headers=headers,
            auth=user_auth(self._settings) if self._settings["tokens"] and not own_key else None,
            timeout=None,  # The session times whole requests.
            event_hooks={"response": [self._note]},
        )
        if self._settings["transport"] == "sse":
            async with sse_client(
                url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=self._limit
            ) as streams:
                yield streams
        else:
            async with (
                http,
                streamable_http_client(
                    url, http_client=http, max_sse_event_size=self._limit
                ) as streams,
            ):
                yield streams

    async def _note(self, response: httpx2.Response) -> None:
        # The SDK reports most statuses as the same error.
        if response.request.method == "POST" or self._settings["transport"] == "sse":
            self.status = response.status_code if response.is_error else None


def user_auth(settings: JSON, handler: oauth.AuthorizationHandler | None = None) -> oauth.UserAuth:
    """The user's tokens for a server. Without a `handler`, it can only use and refresh them."""
    url, given = settings["url"], settings["oauth"]
    client = {key: given[key] for key in ("issuer", "client_id", "client_secret") if key in given}
    try:
        options = oauth.ServerSettings(
            client=oauth.RegisteredClient(**client) if "client_id" in client else None,
            issuer=given.get("issuer"),
            scopes=given.get("scopes"),
            redirect_uri=given.get("redirect_uri"),
            allow_fixed_redirect_uri="redirect_uri" in given,
        )
    except ValueError as error:
        raise TaskpError(f"has invalid oauth settings: {error}", code=ExitCode.CONFIG) from None
    store = oauth.FileOAuthStore(settings["tokens"], encryption_key=None)
    app = oauth.OAuthApp(
        "taskp", store=store, authorization_handler=handler, server_settings={url: options}
    )
    return app.auth(url, user_id="local")
