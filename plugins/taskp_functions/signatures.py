"""What a Python file's public functions take, read from its source without running it."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from taskp import JSON, ExitCode, Place, TaskpError, as_text
from taskp.tools import read_docstring

Function = ast.FunctionDef | ast.AsyncFunctionDef

_SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_ARRAYS = ("list", "tuple", "set", "frozenset", "sequence", "iterable", "collection")
_OBJECTS = ("dict", "mapping")
_INPUT_TYPES = {
    "integer": "integer",
    "number": "number",
    "boolean": "confirm",
    "array": "json",
    "object": "json",
}
_PATH = {"type": "string", "format": "path"}


def read_functions(source: bytes, path: Path) -> dict[str, JSON]:
    """Each public function, by name. Raises TaskpError if the file is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source, path)
            # `return` outside a function, and the like, are found only by the compiler.
            compile(module, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(str(path), getattr(error, "lineno", 0) or 0)
        message = f"{path.name} is not valid Python: {getattr(error, 'msg', error)}"
        hint = "save it with the encoding UTF-8." if b"\0" in source else None
        raise TaskpError(message, code=ExitCode.INVALID, place=place, hint=hint) from None
    named = dict(_definitions(module))
    exported = _literal(named.get("__all__"))
    return {
        name: _describe(node, named)
        for name, node in named.items()
        if isinstance(node, Function)
        and not name.startswith("_")
        and (not isinstance(exported, list | tuple) or name in exported)
    }


def _definitions(module: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    for node in module.body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, node
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value:
                    yield name, value


def _describe(function: Function, named: Mapping[str, ast.AST]) -> JSON:
    description, notes = read_docstring(ast.get_docstring(function) or "")
    given = function.args
    leading = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(leading) - len(given.defaults)) + [*given.defaults, *given.kw_defaults]
    inputs, schemas = [], {}
    for argument, default in zip([*leading, *given.kwonlyargs], defaults, strict=True):
        value = _literal(default)
        schema = _schema(argument.annotation, named) or _schema_of_value(value)
        note = notes.get(argument.arg, "")
        schemas[argument.arg] = schema | ({"description": note} if note else {})
        kind = _input_type(schema)
        inputs.append(
            {
                "name": argument.arg,
                "type": kind,
                "message": note,
                "choices": [as_text(choice) for choice in schema.get("enum", ())],
                "required": default is None,
                "default": as_text(value) if _fits(value, schema) else None,
                "positional": argument in leading and (kind != "confirm" or default is None),
                "flags": [f"--{argument.arg.replace('_', '-')}"],
                "may_be_empty": kind == "text",
                "ask": False,
                "schema": schemas[argument.arg] if kind == "json" else None,
                "line": argument.lineno,
            }
        )
    return {
        "description": description,
        "line": function.lineno,
        "inputs": inputs,
        "rest": given.vararg and given.vararg.arg,
    }


def _input_type(schema: JSON) -> str:
    if schema == _PATH:
        return "path"
    return _INPUT_TYPES.get(schema.get("type"), "select" if "enum" in schema else "text")


def _schema(node: ast.AST | None, named: Mapping[str, ast.AST]) -> dict[str, JSON]:
    """The JSON Schema of an annotation; empty if the source alone does not tell."""
    match node:
        case ast.Constant(str(text)):
            try:
                return _schema(ast.parse(text, mode="eval").body, named)
            except (SyntaxError, ValueError):
                return {}
        case ast.BinOp(left, ast.BitOr(), right):
            return _union([left, right], named)
        case ast.Subscript(base, inner):
            items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return _generic(base, items, named) if items else _schema(base, named)
        case ast.ClassDef():
            return _class_schema(node)
        case ast.Name(name) if name in named:
            return _schema(named[name], {n: v for n, v in named.items() if n != name})
    name = _last_name(node)
    if name in _SCALARS:
        return {"type": _SCALARS[name]}
    if name in (*_ARRAYS, *_OBJECTS):
        return {"type": "array", "items": {}} if name in _ARRAYS else {"type": "object"}
    return dict(_PATH) if name == "path" else {}


def _generic(base: ast.expr, items: list[ast.expr], named: Mapping[str, ast.AST]) -> JSON:
    match _last_name(base):
        case "annotated":
            return _schema(items[0], named)
        case "optional" | "union":
            return _union(items, named)
        case "literal":
            return _choice([_literal(item) for item in items])
        case name if name in _ARRAYS:
            alike = [item for item in items if _literal(item) is not ...]
            return {"type": "array", "items": _union(alike, named)}
    return _schema(base, named)


def _union(options: list[ast.expr], named: Mapping[str, ast.AST]) -> dict[str, JSON]:
    some = [o for o in options if not (isinstance(o, ast.Constant) and o.value is None)]
    schemas = [_schema(option, named) for option in some]
    if {schema.get("type") for schema in schemas} == {"integer", "number"}:
        return {"type": "number"}
    return schemas[0] if schemas and all(schema == schemas[0] for schema in schemas) else {}


def _class_schema(node: ast.ClassDef) -> dict[str, JSON]:
    if any(_last_name(base).endswith("enum") for base in node.bases):
        return _choice([_literal(line.value) for line in node.body if isinstance(line, ast.Assign)])
    has_fields = any(isinstance(line, ast.AnnAssign) for line in node.body)
    return {"type": "object"} if has_fields else {}


def _choice(values: list[object]) -> dict[str, JSON]:
    values = [value for value in values if value is not None]
    kinds = {type(value) for value in values}
    return _schema_of_value(values[0]) | {"enum": values} if kinds in ({str}, {int}) else {}


def _schema_of_value(value: object) -> dict[str, JSON]:
    return _schema(ast.Name(type(value).__name__), {})


def _fits(value: JSON, schema: JSON) -> bool:
    """Whether a default passes as an input's and arrives the same. Python supplies the others."""
    if not isinstance(value, str | int | float) or value not in schema.get("enum", [value]):
        return False
    own, wanted = _schema_of_value(value)["type"], schema.get("type")
    return (own == wanted or (own, wanted) == ("integer", "number")) and not (
        "Infinity" in json.dumps(value) or "\0" in str(value) or (schema == _PATH and not value)
    )


def _last_name(node: ast.AST | None) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", "")).lower()


def _literal(node: ast.AST | None) -> JSON:
    try:
        return ast.literal_eval(node) if node else None
    except (ValueError, TypeError):
        return None
