"""Rewrites a Jinja template so that each expression writes a value and nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import Template, TemplateSyntaxError, meta, nodes
from jinja2.visitor import NodeTransformer

from taskp import BINDINGS
from taskp_jinja.sandbox import SANDBOX, SITE, restore

START = "__start__"
"""The variable that is printed where a step begins. Output before it belongs to the prose."""

_FILES = (nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport, nodes.Block)
_BINDERS = (
    nodes.Assign,
    nodes.AssignBlock,
    nodes.CallBlock,
    nodes.FilterBlock,
    nodes.Macro,
    nodes.With,
)


class Program(NamedTuple):
    """A template that is ready to run.

    It needs `names`, each listed with its first line, and Jinja's `functions`. The variables in
    `passed_on` may reach any of the template's `own` variables.
    """

    template: Template
    names: dict[str, int]
    functions: set[str]
    own: set[str]
    passed_on: set[str]


def program(pieces: Iterable[Sequence[Any]]) -> Program:
    """Compile pieces, each a line number and a text from `protect`. Raises TemplateSyntaxError."""
    return _compile(tuple((line, source) for line, source, *_ in pieces))


def _parse(pieces: Iterable[tuple[int, str]]) -> nodes.Template:
    """The pieces as one template, whose nodes have the line numbers of the file."""
    texts: list[str] = []
    lines = [0, 1]
    for line, source in pieces:
        if line > lines[-1]:
            texts.append("\n")
            lines.append(line)
        texts.append(source)
        lines += range(lines[-1] + 1, lines[-1] + 1 + source.count("\n"))
    try:
        tree = SANDBOX.parse("".join(texts))
    except TemplateSyntaxError as error:
        error.lineno = lines[min(error.lineno, len(lines) - 1)]
        raise
    for node in tree.find_all(nodes.Node):
        node.lineno = lines[min(node.lineno or 0, len(lines) - 1)] or None  # type: ignore[assignment]
    return tree


# A run renders each step more than once, so this must contain the longest plan.
@lru_cache(maxsize=10_000)
def _compile(pieces: tuple[tuple[int, str], ...]) -> Program:
    tree = _parse(pieces)
    for node in tree.find_all(_FILES):
        raise TemplateSyntaxError("a skill is one file, with no includes or blocks", node.lineno)
    uses = list(tree.find_all(nodes.Name))
    calls = list(tree.find_all(nodes.Call))
    passed_on = _names(
        [
            *tree.find_all(_BINDERS),
            *(loop.iter for loop in tree.find_all(nodes.For)),
            *(part for call in calls for part in call.iter_child_nodes(exclude=("node",))),
        ]
    )
    tree = _Rewriter().visit(tree).set_environment(SANDBOX)
    needed = meta.find_undeclared_variables(tree) - {START}
    called = {call.node.name for call in calls if isinstance(call.node, nodes.Name)}
    functions = needed & called & SANDBOX.functions.keys()
    stored = {use.name for use in uses if use.ctx != "load"}
    first = {use.name: use for use in reversed(uses)}
    needed -= functions | _set_before_use(tree, first)
    names = {name: first[name].lineno for name in sorted(needed)}
    own = stored | (first.keys() - needed)
    return Program(SANDBOX.from_string(tree), names, functions, own, passed_on)


def _set_before_use(tree: nodes.Template, first: dict[str, nodes.Name]) -> set[str]:
    """Variables that are assigned before they are first read. Jinja cannot tell in an `if`."""
    return {
        target.name
        for assignment in tree.find_all(nodes.Assign)
        if isinstance(target := assignment.target, nodes.Name)
        and first[target.name] is target
        and target.name not in _names([assignment.node])
    }


def _names(trees: Iterable[nodes.Node]) -> set[str]:
    return {
        node.name
        for tree in trees
        for node in (tree, *tree.find_all(nodes.Name))
        if isinstance(node, nodes.Name)
    }


def _call(method: str, *arguments: nodes.Node, line: int) -> nodes.Node:
    call = nodes.Call(nodes.EnvironmentAttribute(method), list(arguments), [], None, None)
    return call.set_lineno(line)


class _Rewriter(NodeTransformer):
    _target = ""

    def visit_Assign(self, node: nodes.Assign) -> nodes.Node:
        self._target = repr(node.target)
        self.generic_visit(node)
        self._target = ""
        return node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        self.generic_visit(node)
        node.kwargs.append(self._site(node))
        return node

    def _site(self, node: nodes.Node) -> nodes.Keyword:
        """Tells this place from others in the same way in every step that it is part of."""
        return nodes.Keyword(SITE, nodes.Const(f"{node.lineno} {self._target}"))

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        return nodes.Output([self._output(child) for child in node.nodes], lineno=node.lineno)

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _call("counted", node.iter, line=node.lineno)
        return node

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        value = restore(node.value) if isinstance(node.value, str) else node.value
        return nodes.Const(value, lineno=node.lineno)

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        if node.name == "raw":
            raise TemplateSyntaxError('the filter "raw" must come last in {{ ... }}', node.lineno)
        if node.name not in SANDBOX.filters:
            raise TemplateSyntaxError(f'unknown filter "{node.name}"', node.lineno)
        if node.name == "random":
            node.kwargs.append(self._site(node))  # type: ignore[arg-type]
        return self.generic_visit(node)

    def _output(self, node: nodes.Expr) -> nodes.Node:
        line, binding = node.lineno, ""
        if isinstance(node, nodes.TemplateData):
            return _call("literal", nodes.Const(restore(node.data)), line=line)
        if isinstance(node, nodes.Filter) and node.name in BINDINGS and node.node:
            binding, node = node.name, node.node
        details = binding, tuple(sorted(_names([node]))), line
        return _call("printed", self.visit(node), *map(nodes.Const, details), line=line)
