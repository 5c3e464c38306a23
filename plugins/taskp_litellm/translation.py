"""Calling litellm, and putting its chunks and exceptions in plain JSON. Only the worker may."""

from __future__ import annotations

import json
import re
import ssl
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import httpx
import litellm
from litellm.litellm_core_utils import core_helpers
from litellm.llms.custom_httpx.http_handler import HTTPHandler

from taskp import JSON

RESPONSES = "openai/responses"
FAILED_REASONS = (
    "error ERROR network_error MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE TOO_MANY_TOOL_CALLS "
    "UNEXPECTED_TOOL_CALL MISSING_THOUGHT_SIGNATURE"
)
STREAMED_FIELDS = ("content", "reasoning_content", "refusal", "tool_calls")
REPLAYED_FIELDS = ("thinking_blocks", "reasoning_items", "provider_specific_fields")

litellm.suppress_debug_info = True
litellm.disable_streaming_logging = True
litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # type: ignore[attr-defined]
# litellm reports these as `stop`, which would pass a broken answer for a finished one. A stream
# keeps no trace of the original reason, so this table is the only place to tell them apart.
getattr(core_helpers, "_FINISH_REASON_MAP", {}).update(
    dict.fromkeys(FAILED_REASONS.split(), "error")
)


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
    if prefix == RESPONSES:
        extra |= {"store": False, "include": ["reasoning.encrypted_content"]}
    if prefix in ("anthropic", "gemini"):
        extra["client"] = _client()
    if prefix in ("anthropic", "gemini", RESPONSES):
        _introduce(prefix.partition("/")[0], model)
    for message in arguments["messages"]:
        if message.get("tool_calls") and not message["content"].strip():
            message["content"] = None  # Anthropic refuses an empty text.
    arguments = {name: value for name, value in arguments.items() if value is not None}
    arguments |= {"stream": True, "stream_options": {"include_usage": True}}
    stream = litellm.completion(**extra | arguments | {"model": f"{prefix}/{model}"})
    seen, said = [], False
    for chunk in stream:
        seen.append(chunk)
        data = chunk.model_dump(exclude_none=True)
        for choice in data["choices"]:
            choice["delta"] = {n: v for n, v in choice["delta"].items() if n in STREAMED_FIELDS}
            said = said or any(choice["delta"].values())
            if choice.get("finish_reason") == "error":
                raise ConnectionError("the provider broke the answer off")
            # For a stream with nothing in it, litellm makes a `stop` up.
            if choice.get("finish_reason") == "stop" and not (said or _was_finished(stream)):
                raise ConnectionError("the stream ended before the answer was finished")
        yield {"choices": data["choices"], "usage": data.get("usage")}
    # What must be sent back is spread over many chunks, in ways that only litellm knows.
    if whole := litellm.stream_chunk_builder(seen):
        message = whole.model_dump(exclude_none=True)["choices"][0]["message"]
        yield {"choices": [{"delta": {n: v for n, v in message.items() if n in REPLAYED_FIELDS}}]}


def _was_finished(stream: Any) -> bool:
    return bool(stream.received_finish_reason or stream.intermittent_finish_reason)


@cache
def _client() -> HTTPHandler:
    # These providers' key headers would follow a redirect to any host.
    return HTTPHandler(follow_redirects=False)


@cache
def _introduce(provider: str, model: str) -> None:
    """litellm takes a model that is newer than its list to be able to do nothing."""
    if not {model, f"{provider}/{model}"} & litellm.model_cost.keys():
        abilities = ("native_streaming", "system_messages", "prompt_caching")
        about = {"litellm_provider": provider} | {f"supports_{each}": True for each in abilities}
        litellm.register_model({f"{provider}/{model}": about})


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
