"""The part of JSON Schema to which providers can constrain a model's output."""

from __future__ import annotations

from taskp.records import JSON

_KEPT = ("type", "enum", "const", "title", "description", "required")
_CHECKED_LATER = (
    *("$schema", "$id", "$comment", "default", "examples", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)
_NESTED = ("properties", "additionalProperties", "items", "anyOf")
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class _UnsupportedError(Exception):
    pass


def strict_schema(schema: JSON, *, all_required: bool = False) -> JSON:
    """An `output_schema` as structured-output modes take it, or None if it has no such form.

    Objects are closed, and bounds are dropped: taskp checks the answer against the whole schema.
    With `all_required`, a schema that has an optional property has no such form.
    """
    try:
        strict = _strict(schema, all_required)
    except _UnsupportedError:
        return None
    return strict if strict.get("type") == "object" else None


def _strict(schema: JSON, all_required: bool) -> JSON:
    if not isinstance(schema, dict) or schema.keys() - {*_KEPT, *_NESTED, *_CHECKED_LATER}:
        raise _UnsupportedError
    strict = {key: schema[key] for key in _KEPT if key in schema}
    if "anyOf" in schema:
        if strict.keys() - {"title", "description"} or len(schema.keys() & _NESTED) > 1:
            raise _UnsupportedError
        return strict | {"anyOf": [_strict(each, all_required) for each in schema["anyOf"]]}
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    implied = list(dict.fromkeys(_TYPES.get(type(value)) for value in values))
    if None in implied or not (types := schema.get("type") or implied):
        raise _UnsupportedError
    types = [types] if isinstance(types, str) else types
    strict["type"] = types[0] if len(types) == 1 else types
    if "array" in types:
        strict["items"] = _strict(schema.get("items"), all_required)
    if "object" in types:
        properties, required = schema.get("properties", {}), set(schema.get("required", ()))
        is_open = not properties or schema.get("additionalProperties", False) is not False
        if (
            is_open
            or required - properties.keys()
            or (all_required and properties.keys() - required)
        ):
            raise _UnsupportedError
        strict["properties"] = {n: _strict(each, all_required) for n, each in properties.items()}
        strict["additionalProperties"] = False
    return strict
