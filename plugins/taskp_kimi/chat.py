"""Kimi's two routes. Both refuse a tool that has a property without a `type`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from taskp import JSON
from taskp.providers import ChatRequest
from taskp_anthropic import messages
from taskp_openai_compat import chat

_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Send one request through Chat Completions."""
    return chat.stream(_with_types(request))


def stream_messages(request: ChatRequest) -> Iterator[JSON]:
    """Send one request through the Messages API."""
    return messages.stream(_with_types(request))


def _with_types(request: ChatRequest) -> ChatRequest:
    tools = []
    for tool in request.tools:
        function = tool["function"] | {"parameters": _typed(tool["function"]["parameters"])}
        tools.append(tool | {"function": function})
    return replace(request, tools=tools)


def _typed(schema: JSON) -> JSON:
    if not isinstance(schema, dict):
        return schema
    typed = dict(schema)
    for key in schema.keys() & {"properties", "$defs"}:
        typed[key] = {name: _typed(each) for name, each in schema[key].items()}
    for key in schema.keys() & {"anyOf", "oneOf", "allOf"}:
        typed[key] = [_typed(each) for each in schema[key]]
    if "items" in schema:
        typed["items"] = _typed(schema["items"])
    if not schema.keys() & {"type", "$ref", "anyOf", "oneOf", "allOf"}:
        sample = next(iter(schema.get("enum", ())), schema.get("const"))
        kind = dict if "properties" in schema else list if "items" in schema else type(sample)
        typed["type"] = _TYPES.get(kind, "string")
    return typed
