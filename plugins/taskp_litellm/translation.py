"""Calling litellm, and putting its chunks and exceptions in plain JSON. Only the worker may."""

from __future__ import annotations

import json
import re
import ssl
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import httpx
import litellm

from taskp import JSON

STREAMED_FIELDS = ("content", "reasoning_content", "refusal", "tool_calls")
REPLAYED_FIELDS = ("thinking_blocks", "reasoning_items", "provider_specific_fields")
_FINISH_REASON = re.compile(r'"finish_?[rR]eason"\s*:\s*"(\w+)"')

litellm.suppress_debug_info = True
litellm.disable_streaming_logging = True
litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # type: ignore[attr-defined]


def complete(job: JSON) -> Iterator[JSON]:
    """The list of providers, or one completion's chunks and a `failure` if it did not end."""
    if "list" in job:
        yield {"providers": [str(getattr(each, "value", each)) for each in litellm.provider_list]}
        return
    try:
        yield from _chunks(job["prefix"], job["model"], job["arguments"])
    except Exception as error:
        yield _failure(error)


def _chunks(prefix: str, model: str, arguments: dict[str, Any]) -> Iterator[JSON]:
    extra: dict[str, Any] = {"enable_prompt_caching": True, "max_retries": 0, "num_retries": 0}
    for message in arguments["messages"]:
        if message.get("tool_calls") and not message["content"].strip():
            message["content"] = None  # Anthropic refuses an empty text.
    arguments = {name: value for name, value in arguments.items() if value is not None}
    arguments |= {"stream": True, "stream_options": {"include_usage": True}}
    stream = litellm.completion(**extra | arguments | {"model": f"{prefix}/{model}"})
    seen, said, reasons = [], False, _raw_finish_reasons(stream)
    for chunk in stream:
        seen.append(chunk)
        data = chunk.model_dump(exclude_none=True)
        for choice in data["choices"]:
            choice["delta"] = {n: v for n, v in choice["delta"].items() if n in STREAMED_FIELDS}
            said = said or any(choice["delta"].values())
            # For a stream with nothing in it, litellm makes a `stop` up.
            if choice.get("finish_reason") == "stop" and not (said or _was_finished(stream)):
                raise ConnectionError("the stream ended before the answer was finished")
            native = choice.get("provider_specific_fields", {}).get("native_finish_reason")
            raw = native or (reasons[-1] if reasons else stream.received_finish_reason)
            if choice.get("finish_reason") == "stop" and raw not in (None, "COMPLETE"):
                choice["finish_reason"] = raw.lower()
        yield {"choices": data["choices"], "usage": data.get("usage")}
    # What must be sent back is spread over many chunks, in ways that only litellm knows.
    if whole := litellm.stream_chunk_builder(seen):
        message = whole.model_dump(exclude_none=True)["choices"][0]["message"]
        yield {"choices": [{"delta": {n: v for n, v in message.items() if n in REPLAYED_FIELDS}}]}


def _raw_finish_reasons(stream: Any) -> list[str]:
    """Fills as the stream is read. litellm reports a failed or unknown reason as `stop`."""
    reasons: list[str] = []

    def watched(lines: Iterable[object]) -> Iterator[object]:
        for line in lines:
            reasons.extend(_FINISH_REASON.findall(str(line)))
            yield line

    if lines := getattr(parser := stream.completion_stream, "response_iterator", None):
        parser.response_iterator = watched(lines)
    return reasons


def _was_finished(stream: Any) -> bool:
    return bool(stream.received_finish_reason or stream.intermittent_finish_reason)


def _failure(error: Exception) -> JSON:
    causes = list(_causes(error))
    text = next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__)
    text = re.sub(r"^(litellm\.\w+: |\w+Error: |\w+Exception[ :-]+)+", "", text)
    text = " ".join(re.split(r"Traceback \(most|Received Chunk", text)[0].split())[:400]

    def cause_of(*kinds: type[BaseException]) -> Any:
        return next((cause for cause in causes if isinstance(cause, kinds)), None)

    def refused(status: int, body: JSON, retry_after: str | None = None) -> JSON:
        return {"failure": "status", "status": status, "body": body, "retry_after": retry_after}

    if cause_of(ssl.SSLCertVerificationError):
        return {"failure": "other", "message": f"{text}; set SSL_CERT_FILE to trust it"}
    if cause_of(TimeoutError, litellm.exceptions.Timeout):
        return {"failure": "timeout"}
    if answered := cause_of(httpx.HTTPStatusError):
        response, body = answered.response, text
        with suppress(ValueError, httpx.StreamError):
            body = response.text
            body = json.loads(body)
        return refused(response.status_code, body, response.headers.get("retry-after"))
    if isinstance(inside := getattr(causes[-1], "body", None), dict):
        return refused(200, inside)
    statuses = [status for cause in causes if (status := getattr(cause, "status_code", None))]
    if statuses and statuses[-1] < 500:
        return refused(statuses[-1], text)
    return {"failure": "connection" if statuses or cause_of(OSError) else "other", "message": text}


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An exception and those that it wraps, outermost first."""
    seen: list[BaseException] = []
    while error and error not in seen:
        seen.append(error)
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__
