"""The arguments of an `mcp` step: a JSON object whose strings may contain slots, and inputs."""

from __future__ import annotations

import json
import os
import re

from taskp import JSON, MASK, Parts, Slot, Step, TaskpError, Value, Values
from taskp_mcp_client.parameters import convert, member, parameters, widened

_LEFT_OUT = object()


def arguments_of(
    step: Step, parts: Parts, values: Values, schema: JSON, *, masked: bool = False
) -> dict[str, JSON]:
    """What the step sends to a tool with this schema. A value never becomes JSON syntax."""
    slots = [part for part in parts if isinstance(part, Slot)]
    # The object is parsed with a mark in each slot's place, which no author could have written.
    mark, numbers = os.urandom(8).hex(), iter(range(len(slots)))
    source = "".join(p if isinstance(p, str) else f"<{mark}{next(numbers)}>" for p in parts)
    marks = re.compile(f"<{mark}([0-9]+)>")

    def typed(value: Value, wanted: JSON) -> JSON:
        if value.secret and masked and value.data is not None:
            return MASK
        if value.data is None:
            return None if value.text.strip() == "null" else _LEFT_OUT
        return convert(value.text, value.data, wanted)

    def fill(text: str) -> str:
        found = (slots[int(m[1])] for m in marks.finditer(text))
        return marks.sub(lambda _: MASK if (s := next(found)).secret and masked else s.text, text)

    def walk(node: JSON, wanted: JSON) -> JSON:
        if isinstance(node, dict):
            pairs = ((fill(key), walk(item, member(wanted, key))) for key, item in node.items())
            return {key: item for key, item in pairs if item is not _LEFT_OUT}
        if isinstance(node, list):
            items = (walk(item, member(wanted, at)) for at, item in enumerate(node))
            return [item for item in items if item is not _LEFT_OUT]
        if not isinstance(node, str):
            return node
        if whole := marks.fullmatch(node):
            slot = slots[int(whole[1])]
            value = values.get(slot.name)
            if value and value.text == slot.text:
                return typed(value, wanted)
        return convert(text := fill(node), text, wanted)

    try:
        written = json.loads(source)
    except ValueError:
        written = None
    if not isinstance(written, dict):
        raise TaskpError("the arguments of an MCP tool must be a JSON object", place=step.place)
    wanted = {"properties": parameters(schema)}
    inputs = {
        name: typed(values[name], widened(member(wanted, name)))
        for name in step.data.get("inputs", ())
    }
    return {k: v for k, v in (inputs | walk(written, wanted)).items() if v is not _LEFT_OUT}
