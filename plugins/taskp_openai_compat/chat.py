"""One streamed Chat Completions request."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from http.client import HTTPResponse

from taskp import JSON
from taskp.providers import ChatRequest, ProviderError, error_for
from taskp_openai_compat.connection import Connection

ERROR_LIMIT = 100_000
LINE_LIMIT = 50_000_000


def stream(
    request: ChatRequest,
    classify: Callable[[int, JSON, str | None], ProviderError] = error_for,
) -> Iterator[JSON]:
    """Send the request and yield its chunks. `classify` makes errors, as `error_for` does."""
    body = {
        "stream_options": {"include_usage": True},
        **request.parameters,
        "model": request.model,
        "messages": request.messages,
        "stream": True,
    }
    if request.tools:
        body["tools"] = request.tools
    headers = {"Content-Type": "application/json", "User-Agent": "taskp"}
    if request.api_key:
        headers["Authorization"] = f"Bearer {request.api_key}"
    url = request.base_url or ""
    connection = request.resources.keep(
        f"connection to {url}",
        lambda: closing(Connection(url, request.workspace, request.idle_seconds)),
    )
    with connection.post(
        "/chat/completions",
        json.dumps(body).encode(),
        headers | {**request.headers},
        request.cancel,
    ) as response:
        if response.status != 200:
            fault = _parse(response.read(ERROR_LIMIT))
            # Following a redirect could take the key to another host.
            if 300 <= response.status < 400:
                fault = f"moved to {response.getheader('Location')}; correct the base_url"
            raise classify(response.status, fault, response.getheader("Retry-After"))
        if response.headers.get_content_type() == "text/html":
            raise ProviderError("the server sent a web page", hint="correct the base_url.")
        if response.headers.get_content_type() == "application/json":
            chunks: Iterable[JSON] = [_as_chunk(_parse(response.read(LINE_LIMIT)))]
        else:
            chunks = events(_lines(response, request.idle_seconds))
        for chunk in chunks:
            if not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
                raise classify(200, chunk, None)
            yield chunk
        # The connection can be used again only when this response has been read to its end.
        connection.drain(response)


def events(lines: Iterable[bytes]) -> Iterator[JSON]:
    """The data of server-sent events, up to `[DONE]`. An event that is cut off is dropped."""
    data: list[bytes] = []
    for line in lines:
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").strip().partition(b":")
        if name == b"data" and value.strip() == b"[DONE]":
            break
        if name == b"data" and value:
            # Nearly every event is one line, and some servers put no empty line after it.
            if not data and isinstance(whole := _parse(value), dict):
                yield whole
            else:
                data.append(value)
        elif name == b"error":  # Some builds of llama.cpp.
            yield {"error": _parse(value)}
        elif data and not line.strip():
            yield _parse(b"\n".join(data))
            data = []


def _lines(response: HTTPResponse, idle_seconds: float) -> Iterator[bytes]:
    """Comments keep a connection open, but they are no sign of life from the model."""
    deadline = time.monotonic() + idle_seconds
    while line := response.readline(LINE_LIMIT):
        yield line
        if line.partition(b"data:")[2].strip():
            deadline = time.monotonic() + idle_seconds
        elif time.monotonic() > deadline:
            raise TimeoutError


def _parse(data: bytes) -> JSON:
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except ValueError:
        return text


def _as_chunk(completion: JSON) -> JSON:
    """A whole completion, from a server that does not stream, as the one chunk of a stream."""
    if not (isinstance(completion, dict) and completion.get("choices")):
        return {"error": completion}
    choices = [choice | {"delta": choice.get("message")} for choice in completion["choices"]]
    return completion | {"choices": choices}
