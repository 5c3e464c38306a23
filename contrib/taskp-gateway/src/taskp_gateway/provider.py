"""Chat Completions at the gateway, with a token that is fresh."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from taskp import JSON
from taskp.providers import AuthenticationError, ChatRequest
from taskp_gateway.settings import find_gateway
from taskp_gateway.tokens import current_token
from taskp_openai_compat import chat


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send the request. A refused token may have been revoked early, so it is replaced once."""
    gateway = find_gateway(request.workspace)
    refused = None
    while True:
        token = current_token(request, gateway, refused)
        request.secrets.add(token)
        has_begun = False
        try:
            for chunk in chat.stream(replace(request, base_url=gateway.url, api_key=token)):
                has_begun = True
                yield chunk
            return
        except AuthenticationError as error:
            if refused or has_begun:
                error.hint = "the gateway refuses the tokens of its token_command; sign in again."
                raise
            refused = token
