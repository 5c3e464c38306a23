"""A tool's parameters as a skill's inputs, and values as the types that its schema wants."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

from taskp import JSON, Input, as_text, match_name

NODE_LIMIT = 2_000
"""How far references are written out for one parameter; they can nest without end."""

_INPUT_TYPES = {"number": "number", "integer": "integer", "boolean": "confirm"}
_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def parameters(schema: JSON) -> dict[str, JSON]:
    """Each parameter's schema by name, standing alone."""
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return {}
    alone = {name: _inline(part, schema, (), [NODE_LIMIT]) for name, part in properties.items()}
    return {name: part if isinstance(part, dict) else {} for name, part in alone.items()}


def inputs_of(schema: JSON) -> Iterator[Input]:
    """An input for each parameter. None has a default: what is left out, the server fills in."""
    required, parts = schema.get("required"), parameters(schema)
    for name, part in parts.items():
        # Claimed, or a parameter such as `force` would go to taskp and never reach the tool.
        spellings = dict.fromkeys(word.replace("_", "-") for word in (name, name.lower()))
        types = json_types(part) - {"null"}
        if not types or "string" in types:
            is_password = any(option.get("format") == "password" for option in _options(part))
            kind = "password" if is_password else "text"
        elif len(types) > 1 or ("null" in json_types(part) and types != {"boolean"}):
            kind = "json"
        else:
            kind = _INPUT_TYPES.get(min(types), "json")
        choices = [v for option in _options(part) for v in _enum(option) or [...] if v is not None]
        closed = types == {"string"} and all(isinstance(v, str) for v in choices)
        words = [str(part.get("description") or "")]
        if part.get("default") is not None:
            words.append(f"(default: {as_text(part['default'])})")
        yield Input(
            name=name,
            type=kind,
            message=" ".join(filter(None, words)),
            choices=choices if closed else (),
            required=isinstance(required, list) and name in required,
            flags=[f"--{word}" for word in spellings if match_name(word, parts) == name],
            ask=False,
            may_be_empty=kind == "text",
            schema=part,
        )


def json_types(schema: JSON) -> set[str]:
    """The types that a schema allows; none if it does not say."""
    types: set[str] = set()
    for option in _options(schema):
        named = option.get("type") or [_TYPE_NAMES[type(value)] for value in _enum(option)]
        if not named:
            return set()
        types.update(map(str, named) if isinstance(named, list) else [str(named)])
    return types


def widened(schema: JSON) -> JSON:
    """The schema, allowing every type if it names none."""
    return schema if json_types(schema) else {"type": list(_TYPE_NAMES.values())}


def convert(text: str, data: JSON, schema: JSON) -> JSON:
    """A value, given as text and in its own type, in the type that the schema wants.

    What fits no type goes as it is, for the server to judge.
    """
    types = json_types(schema)
    if isinstance(data, str):
        # Where text is allowed too, only JSON in its plainest spelling is taken for JSON: not 1.10.
        with suppress(ValueError, RecursionError):
            parsed = json.loads(text, parse_constant=int)
            if "string" not in types and types and _fits(parsed, types):
                return parsed
            plain = isinstance(parsed, list | dict) or json.dumps(parsed) == text
            if plain and not isinstance(parsed, str | None) and _fits(parsed, types):
                return parsed
        return data
    return text if "string" in types and not _fits(data, types) else data


def member(schema: JSON, key: str | int) -> JSON:
    """The schema of an object's property or an array's item."""
    for option in _options(schema):
        properties = option.get("properties")
        if isinstance(key, str) and isinstance(properties, dict) and key in properties:
            return properties[key]
        if found := option.get("items" if isinstance(key, int) else "additionalProperties"):
            return found
    return {}


def _fits(value: JSON, types: set[str]) -> bool:
    name = _TYPE_NAMES.get(type(value))
    return name in types or (name == "integer" and "number" in types)


def _options(schema: JSON) -> Iterator[JSON]:
    """The alternatives of a schema, each a dictionary."""
    if not isinstance(schema, dict):
        yield {}
    elif "type" not in schema and isinstance(
        branches := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list
    ):
        for branch in branches:
            yield from _options(branch)
    else:
        yield schema


def _enum(option: JSON) -> list[JSON]:
    if option.get("type") == "null":
        return [None]
    values = [option["const"]] if "const" in option else option.get("enum")
    return values if isinstance(values, list) else []


def _inline(node: JSON, root: JSON, above: tuple[str, ...], budget: list[int]) -> JSON:
    budget[0] -= 1
    if isinstance(node, list):
        return [_inline(item, root, above, budget) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(reference := node.get("$ref"), str):
        target = root if reference.startswith("#") else None
        for step in reference.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            if isinstance(target, list):
                target = {str(at): item for at, item in enumerate(target)}
            target = target.get(key) if isinstance(target, dict) else None
        own = {key: value for key, value in node.items() if key != "$ref"}
        if not isinstance(target, dict):
            target = {}
        elif reference in above or budget[0] < 0:
            target = {"type": target["type"]} if "type" in target else {}
        return _inline(target | own, root, (*above, reference), budget)
    return {key: _inline(value, root, above, budget) for key, value in node.items()}
