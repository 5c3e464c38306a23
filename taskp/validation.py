"""Checking data that people typed against an annotation, with every error and where it is.

Annotations may be dataclasses, pydantic models, lists, dictionaries, literals, unions and scalars,
with `Annotated[..., Meta(...)]` for limits and descriptions. msgspec converts the scalars and
writes the JSON Schema; the walk here reports all errors at once, each with its key.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, cast

import msgspec
from msgspec import Meta
from msgspec import inspect as shapes

from taskp import pydantic_types
from taskp.durations import DURATION_FORMS, parse_duration
from taskp.errors import did_you_mean
from taskp.names import match_name
from taskp.plugin.lazy import load
from taskp.records import JSON

__all__ = [
    "Fault",
    "Meta",
    "Milliseconds",
    "Positive",
    "Seconds",
    "Unquoted",
    "convert",
    "json_schema",
    "validate",
]

T = TypeVar("T")
Positive = Annotated[int, Meta(gt=0, lt=10**12)]
"""The type of a whole number above zero."""
Milliseconds = Annotated[int | str, Meta(extra={"unit": "ms"})]
"""The type of a duration, such as `30s` or a bare number. Its value is whole milliseconds."""
Seconds = Annotated[int | str, Meta(extra={"unit": "s"})]
"""Like `Milliseconds`, but a bare number and the result are in seconds."""
KeyPath = tuple[str, ...]

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Unquoted(str):
    """A YAML scalar without quotes. It stays text unless the annotation says otherwise."""


class Fault(NamedTuple):
    """Something wrong at a path of keys, spelled as the user spelled them."""

    path: KeyPath
    """The keys that lead to it."""
    message: str
    """What is wrong."""
    hint: str | None = None
    """How to fix it."""
    missing: bool = False
    """A required key is absent."""
    unknown: bool = False
    """The key is not one that belongs here."""
    suggestion: str | None = None
    """For an unknown key that looks like a typo, a hint that names the key meant."""

    @property
    def key(self) -> str:
        """The path with dots."""
        return ".".join(self.path)


def validate(annotation: Any, data: JSON, path: KeyPath = ()) -> tuple[JSON, list[Fault]]:
    """`data` as plain JSON of the annotated shape, and its errors. No default is filled in.

    Keys and literals match in any letter case, and `-` is `_`. A key without a value is left out.
    """
    faults: list[Fault] = []
    return _walk(_shape(load(annotation)), data, path, faults), faults


def convert(data: JSON, annotation: type[T]) -> T:
    """Validated data as an instance of its annotation, with defaults filled in."""
    return msgspec.convert(data, annotation, dec_hook=pydantic_types.to_instance)


def json_schema(annotation: Any) -> dict[str, JSON]:
    """The JSON Schema of an annotation, standing alone: it contains no reference."""
    (schema,), definitions = msgspec.json.schema_components(
        [load(annotation)], ref_template="{name}", schema_hook=pydantic_types.to_schema
    )

    def expand(node: JSON, within: frozenset[str] = frozenset()) -> JSON:
        if isinstance(node, list):
            return [expand(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        definitions.update(node.pop("$defs", {}))
        if isinstance(name := node.get("$ref"), str):
            if name in within:  # A type that contains itself.
                return {"type": "object"}
            within |= {name}
            own = {key: value for key, value in node.items() if key != "$ref"}
            shared = {key: value for key, value in definitions[name].items() if key != "title"}
            node = (
                shared | ({"additionalProperties": False} if "properties" in shared else {}) | own
            )
        return {key: expand(value, within) for key, value in node.items()}

    return cast("dict[str, JSON]", expand(schema))


def unknown_key(path: KeyPath, names: Iterable[str]) -> Fault:
    """The error for a key that is not one of `names`."""
    known = sorted(names)
    near = did_you_mean(path[-1], known)
    hint = near or f"valid keys: {', '.join(known)}."
    return Fault(path, f'unknown key "{".".join(path)}"', hint, unknown=True, suggestion=near)


@cache
def _shape(annotation: Any) -> shapes.Type:
    return shapes.type_info(annotation)


def _walk(shape: shapes.Type, data: JSON, path: KeyPath, faults: list[Fault]) -> JSON:
    match shape:
        case shapes.Metadata(extra={"unit": unit}):
            with suppress(ValueError):
                return parse_duration(str(data), unit)
        case shapes.Metadata():
            return _walk(shape.type, data, path, faults)
        case shapes.AnyType():
            return _untyped(data, path[-1] if path else "")
        case shapes.UnionType():
            options = [o for o in shape.types if _form(o) == _form_of(data)]
            tried: list[Fault] = []
            for option in options:
                value = _walk(option, data, path, tried := [])
                if not tried:
                    return value
            if tried:
                faults.extend(tried)
                return value if len(options) == 1 else None
        case shapes.DataclassType() | shapes.TypedDictType() if isinstance(data, dict):
            return _fields({field.name: field for field in shape.fields}, data, path, faults)
        case shapes.CustomType() if pydantic_types.is_model(shape.cls) and isinstance(data, dict):
            value, errors = pydantic_types.check(shape.cls, data)
            faults.extend(_model_fault(shape.cls, path, error) for error in errors)
            return _untyped(data) if errors else value
        case shapes.DictType() if isinstance(data, dict):
            empty: JSON = {} if _form(shape.value_type) == "table" else None
            return {
                str(key): _walk(shape.value_type, empty if v is None else v, (*path, key), faults)
                for key, v in data.items()
            }
        case shapes.CollectionType() if isinstance(data, list):
            return [
                _walk(shape.item_type, item, (*path, str(at)), faults)
                for at, item in enumerate(data)
            ]
        case _ if _form(shape) == _form_of(data):
            with suppress(ValueError, msgspec.ValidationError):
                return _scalar(shape, data)
    faults.append(_mismatch(shape, data, path))
    return None


def _fields(
    fields: Mapping[str, shapes.Field], data: dict[str, JSON], path: KeyPath, faults: list[Fault]
) -> JSON:
    found: dict[str, JSON] = {}
    for key, value in data.items():
        if (name := match_name(key, fields)) is None:
            faults.append(unknown_key((*path, key), fields))
        elif name in found:
            faults.append(Fault((*path, key), f'"{name}" is given twice'))
        elif value is not None:
            found[name] = _walk(fields[name].type, value, (*path, key), faults)
    faults.extend(
        _missing_key(path, name)
        for name, field in fields.items()
        if field.required and name not in found
    )
    return {name: value for name, value in found.items() if value is not None}


def _model_fault(model: Any, path: KeyPath, error: Mapping[str, Any]) -> Fault:
    at = (*path, *map(str, error["loc"]))
    if error["type"] == "missing":
        return _missing_key(at[:-1], at[-1])
    if error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
        return unknown_key(at, (f.alias or name for name, f in model.model_fields.items()))
    return Fault(at, f"{'.'.join(at) or 'the file'}: {error['msg']}")


def _missing_key(path: KeyPath, name: str) -> Fault:
    return Fault(path, f'{".".join(path) or "the file"} needs the key "{name}"', missing=True)


def _scalar(shape: shapes.Type, data: JSON) -> JSON:
    """Raises ValueError or ValidationError when `data` is not of that shape."""
    text = str(data) if isinstance(data, str) else None
    match shape:
        case shapes.NoneType():
            return None
        case shapes.LiteralType():
            spelled = {str(value): value for value in shape.values}
            if (name := match_name(str(data), spelled)) is not None:
                return spelled[name]
        case shapes.BoolType():
            return msgspec.convert(_BOOLEANS.get(text.casefold(), text) if text else data, bool)
        case shapes.StrType():
            limits = Meta(min_length=shape.min_length, pattern=shape.pattern)
            plain = data if text is None else text
            if text is not None and not (shape.min_length or shape.pattern):
                return text
            return msgspec.convert(plain, cast("Any", Annotated[str, limits]))
        case shapes.IntType() | shapes.FloatType():
            number: Any = int if isinstance(shape, shapes.IntType) else float
            limits = Meta(**{name: getattr(shape, name) for name in ("gt", "ge", "lt", "le")})
            return msgspec.convert(number(text) if text else data, Annotated[number, limits])
    raise ValueError(data)


def _untyped(data: JSON, key: str = "") -> JSON:
    """Data with no annotation: unquoted scalars that spell a JSON literal become one."""
    if isinstance(data, dict):
        return {str(key): _untyped(value, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_untyped(item, key) for item in data]
    # In a JSON Schema's `type: [string, null]`, null is a name.
    if isinstance(data, Unquoted) and (key, data) != ("type", "null"):
        literal = re.fullmatch(r"true|false|null|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?", data)
        return json.loads(data) if literal else str(data)
    return data if isinstance(data, int | float | None) else str(data)


def _form(shape: shapes.Type) -> str:
    match shape:
        case shapes.Metadata():
            return _form(shape.type)
        case shapes.DataclassType() | shapes.TypedDictType() | shapes.DictType():
            return "table"
        case shapes.CustomType() if pydantic_types.is_model(shape.cls):
            return "table"
        case shapes.CollectionType():
            return "list"
        case shapes.NoneType():
            return "nothing"
    return "scalar"


def _form_of(data: JSON) -> str:
    return {dict: "table", list: "list", type(None): "nothing"}.get(type(data), "scalar")


def _expected(shape: shapes.Type) -> str:
    match shape:
        case shapes.Metadata(extra={"unit": _}):
            return DURATION_FORMS
        case shapes.Metadata():
            return _expected(shape.type)
        case shapes.UnionType():
            return " or ".join(_expected(o) for o in shape.types if _form(o) != "nothing")
        case shapes.LiteralType():
            return f"one of {', '.join(map(str, shape.values))}"
        case shapes.BoolType():
            return "true or false"
        case shapes.StrType():
            return f"text that matches {shape.pattern}" if shape.pattern else "text"
        case shapes.IntType() | shapes.FloatType():
            number = "a whole number" if isinstance(shape, shapes.IntType) else "a number"
            limits = {
                "above": shape.gt,
                "at least": shape.ge,
                "below": shape.lt,
                "at most": shape.le,
            }
            said = [f"{word} {limit:,}" for word, limit in limits.items() if limit is not None]
            return " ".join([number, " and ".join(said)]).strip()
    return f"a {_form(shape)}"


def _mismatch(shape: shapes.Type, data: JSON, path: KeyPath) -> Fault:
    form, expected = _form_of(data), _expected(shape)
    hint = None
    if form == "scalar":
        got = json.dumps(data, default=str, ensure_ascii=False)[:60]
        if isinstance(shape, shapes.LiteralType):
            hint = did_you_mean(str(data), map(str, shape.values))
        elif expected == "a list":
            hint = "write a list as [a, b]."
    else:
        got = form if form == "nothing" else f"a {form}"
        if expected.startswith("text") and form != "nothing":
            hint = "put quotes around text that contains a colon or starts with a bracket."
    return Fault(path, f"{'.'.join(path) or 'the file'} must be {expected}, not {got}", hint)
