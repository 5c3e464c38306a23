"""One HTTP request to a model, and the events of its reply."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from http.client import HTTPResponse

from taskp.providers import ChatRequest, ProviderError, TransientError, error_for
from taskp.records import JSON
from taskp.transport.connection import Connection

ERROR_LIMIT = 100_000
LINE_LIMIT = 50_000_000

Classify = Callable[[int, JSON, str | None], ProviderError]


def post(
    request: ChatRequest,
    path: str,
    body: JSON,
    *,
    headers: Mapping[str, str] | None = None,
    classify: Classify = error_for,
    is_last: Callable[[JSON], object] = lambda event: False,
) -> Iterator[JSON]:
    """POST `body` as JSON to `request.base_url` + `path`, and yield each JSON object of the reply.

    The reply may be server-sent events, JSON lines or one JSON document. Reading stops at its end,
    at `[DONE]`, or after the event that `is_last` accepts. `request.headers` override `headers`.

    It handles proxies, certificates, the idle timeout and cancellation, and keeps the connection
    for the step's next request. An HTTP error, or an event that is an error, raises what
    `classify` makes of it.
    """
    url = request.base_url or ""
    connection = request.resources.keep(
        f"connection to {url}",
        lambda: closing(Connection(url, request.workspace, request.idle_seconds)),
    )
    usual = {"Content-Type": "application/json", "User-Agent": "taskp"}
    layers = (usual, headers or {}, request.headers)
    sent = {name.title(): value for layer in layers for name, value in layer.items()}
    with connection.post(path, json.dumps(body).encode(), sent, request.cancel) as response:
        if response.status != 200:
            raise _refusal(response, classify)
        for event in _objects(response, request.idle_seconds):
            if not isinstance(event, dict) or _is_error(event):
                raise classify(200, event, None)
            yield event
            if is_last(event):
                break
        # The connection can be used again only when this response has been read to its end.
        connection.drain(response)


def _is_error(event: JSON) -> bool:
    return bool(event.get("error")) or "error" in (event.get("object"), event.get("type"))


def _refusal(response: HTTPResponse, classify: Classify) -> ProviderError:
    body = _parse(response.read(ERROR_LIMIT))
    # Following a redirect could take the key to another host.
    if 300 <= response.status < 400:
        body = f"moved to {response.getheader('Location')}; correct the base_url"
    wait = response.getheader("Retry-After")
    with suppress(ValueError):
        wait = f"{float(response.getheader('Retry-After-Ms', '')) / 1000:f}"
    error, advice = classify(response.status, body, wait), response.getheader("X-Should-Retry")
    if advice == "false" and isinstance(error, TransientError):
        return ProviderError(error.message)
    if advice == "true" and type(error) is ProviderError:
        return TransientError(error.message)
    return error


def _objects(response: HTTPResponse, idle_seconds: float) -> Iterable[JSON]:
    match response.headers.get_content_type():
        case "text/html":
            raise ProviderError("the server sent a web page", hint="correct the base_url.")
        case "application/json":
            return [_parse(response.read(LINE_LIMIT))]
        case "application/x-ndjson" | "application/jsonl":
            lines = iter(lambda: response.readline(LINE_LIMIT), b"")
            return (_parse(line) for line in lines if line.strip() and line.endswith(b"\n"))
    return events(_lines(response, idle_seconds))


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
    """Comments keep a connection open, but they are not a sign of life from the model."""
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
