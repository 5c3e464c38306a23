"""The Python API reference: every public name, from its source.

Docstrings of fields and attributes, and imports for type checking, exist only in the source.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from markdown_text import table

MODULES = [
    "taskp",
    *(f"taskp.{name}" for name in re.findall(r"`taskp\.(\w+)`", import_module("taskp").__doc__)),
]
"""The public modules, which the docstring of `taskp` lists."""


def public_names(module: str) -> list[str]:
    """The names in a module's `__all__`, or else the classes that it defines."""
    own = [n.name for n in _tree(module).body if isinstance(n, ast.ClassDef) and n.name[0] != "_"]
    return list(getattr(import_module(module), "__all__", own))


def api_page() -> Iterator[str]:
    """A section for each public module."""
    yield "# Python API"
    yield "Every public name. [Writing a plugin](../plugins.md) says what stays stable."
    for module in MODULES:
        yield f"## {module}"
        yield inspect.getdoc(import_module(module)) or ""
        for name in public_names(module):
            yield from describe(module, name)


def describe(module: str, name: str) -> Iterator[str]:
    """The entry of one class, function or constant."""
    yield f"### {name}"
    node, note = _find(module, name)
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(ast.unparse(base) for base in node.bases)
        base = f", a `{bases}`" if bases not in ("", "NamedTuple", "Generic[T]") else ""
        hook = getattr(getattr(import_module(module), name), "hook", None)
        hook = f", yielded by `{hook}`" if isinstance(hook, str) else ""
        yield f"`{module}.{name}`{base}{hook}. {_doc(node)}"
        bases = getattr(import_module(module), name).__mro__[1:]
        yield from _members(node, {member for base in bases for member in vars(base)})
    elif isinstance(node, ast.FunctionDef):
        yield f"`{module}.{_signature(node)}`"
        yield _doc(node)
    else:
        yield f"`{module}.{name}`. {note or UNDOCUMENTED}"


UNDOCUMENTED = "UNDOCUMENTED"
"""Stands where a docstring is missing. A test looks for it."""


def _members(node: ast.ClassDef, inherited: set[str]) -> Iterator[str]:
    """Its fields, attributes and methods, except overrides that add no docstring."""
    functions = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    constructor = next((each for each in functions if each.name == "__init__"), None)
    if constructor:
        yield f"`{_signature(constructor).replace('__init__', node.name).removesuffix(' -> None')}`"
    fields = [
        [f"`{name}`", _type(each), _default(each), note or UNDOCUMENTED]
        for name, each, note in _assignments(node.body)
        if name[0] != "_" and "ClassVar" not in _type(each) and (note or name not in inherited)
    ]
    yield table(["Field", "Type", "Default", "Meaning"], fields)
    members = [
        [f"`{name.removeprefix('self.')}`", note or UNDOCUMENTED]
        for name, _, note in _assignments(constructor.body if constructor else [])
        if re.fullmatch(r"self\.[a-z]\w*", name) and (note or name[5:] not in inherited)
    ]
    for each in functions:
        is_setter = any(ast.unparse(d).endswith(".setter") for d in each.decorator_list)
        if (
            each.name[0] != "_"
            and not is_setter
            and (ast.get_docstring(each) or each.name not in inherited)
        ):
            is_property = any("property" in ast.unparse(d) for d in each.decorator_list)
            members.append([f"`{each.name if is_property else _signature(each)}`", _doc(each)])
    yield table(["Member", "Meaning"], members)


@cache
def _tree(module: str) -> ast.Module:
    return ast.parse(Path(find_spec(module).origin).read_bytes())


def _find(module: str, name: str) -> tuple[ast.AST | None, str]:
    """A name's definition, and the docstring below it, following imports."""
    body = _tree(module).body
    for node in body:
        if getattr(node, "name", None) == name:
            return node, ""
    for assigned, node, note in _assignments(body):
        if assigned == name:
            return node, note
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            if node.module.startswith("taskp"):
                return _find(node.module, name)
            return None, f"The class of that name in `{node.module}`."
    raise LookupError(f"{module} does not define {name}")


def _assignments(body: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.AST, str]]:
    for node, below in pairwise([*body, None]):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            is_note = isinstance(below, ast.Expr) and isinstance(below.value, ast.Constant)
            yield ast.unparse(target), node, below.value.value if is_note else ""


def _doc(node: ast.ClassDef | ast.FunctionDef) -> str:
    return ast.get_docstring(node) or UNDOCUMENTED


def _signature(node: ast.FunctionDef) -> str:
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args))
    return f"{node.name}({arguments}) -> {ast.unparse(node.returns)}"


def _type(node: ast.AST) -> str:
    return f"`{ast.unparse(node.annotation)}`" if isinstance(node, ast.AnnAssign) else ""


def _default(node: ast.Assign | ast.AnnAssign) -> str:
    code = f"`{ast.unparse(node.value)}`" if node.value else "required"
    code = re.sub(r"field\(default_factory=(?:lambda: )?(.*)\)", r"\1", code)
    return {"`dict`": "`{}`", "`list`": "`[]`"}.get(code, code)
