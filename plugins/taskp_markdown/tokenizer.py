"""Compiling the default syntax: `{{name|filter}}`, `{{#if name == "x"}}`, `{{else}}` and `{{/if}}`.

Every other use of braces, such as Go's `{{.ID}}` or GitHub's `${{ github.sha }}`, is text.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from taskp import (
    BINDINGS,
    ENCODINGS,
    JSON,
    VARIABLE_NAME,
    Compiled,
    FaultyTextError,
    Place,
    Problem,
    Segment,
    TaskpError,
    did_you_mean,
)

NESTING_LIMIT = 50
ESCAPE_HINT = "Write \\{{ to keep the braces."

_LITERAL = r"""(?: "[^"\n]*" | '[^'\n]*' | -?[0-9]+ (?: \.[0-9]+ )? | true | false )"""
_GO_WORDS = ("end", "break", "continue")
_TAG = re.compile(
    rf"""
      (?P<escape> \\\{{\{{ )
    | (?P<foreign> \$\{{\{{[ ] )
    | (?P<go_open> \{{\{{ -? [ \t]*+ (?: range | if | with | define | block ) [ \t]
          [^{{}}\n.$"]*+ [.$"] [^{{}}\n]*+ \}}\}} )
    | (?P<go_close> \{{\{{ (?: - [ \t]++ end [ \t]*+ -? | [ \t]*+ end [ \t]++ - ) \}}\}} )
    | \{{\{{ [ \t]*+ (?:
          \#if [ \t]++ (?P<condition> {VARIABLE_NAME} )
          (?: [ \t]*+ (?P<operator> [=!]= ) [ \t]*+ (?P<literal> {_LITERAL} ) )?
        | (?P<otherwise> else )
        | (?P<close> /if )
        | (?P<name> {VARIABLE_NAME} ) (?P<filters> (?: [ \t]*+ \| [ \t]*+ \w++ )*+ )
        | (?P<block> (?: [\#/][A-Za-z] | else[ ] ) [^{{}}\n]*+ )
      ) [ \t]*+ \}}\}}
    """,
    re.VERBOSE,
)
_JINJA_CONDITION = re.compile(r"(?m)^ {0,3}\{%[-+]?[ \t]*+if\b")
_LINE_END = re.compile(r"[ \t]*\n")


@dataclass
class _Condition:
    name: str
    line: int
    segment: int | None
    """The kept segment that it was opened in; None when it encloses whole ones."""
    wanted: bool = True
    test: Sequence[JSON] = ()
    """For a comparison: its operator, its literal and its line."""


def compile_braces(segments: Sequence[Segment], path: str) -> list[Compiled]:
    """One result for each kept segment. Raises TaskpError with every error."""
    compiler = _Compiler(path)
    compiled = [compiler.segment(number, segment) for number, segment in enumerate(segments)]
    compiler.close_above(0)
    kept = [result for result, segment in zip(compiled, segments, strict=True) if segment.keep]
    mentions: dict[str, int] = {}
    for result, segment in zip(compiled, segments, strict=True):
        for name, line in () if segment.keep else result.names.items():
            mentions.setdefault(name, line)
    kept[:1] = [first._replace(mentions=mentions) for first in kept[:1]]
    if compiler.problems:
        error = FaultyTextError.of(compiler.problems)
        error.results = kept
        raise error
    return kept


class _Compiler:
    def __init__(self, path: str) -> None:
        self.path = path
        self.open: list[_Condition] = []
        self.go_blocks: list[int] = []
        """For each open block of a Go template, how many of our conditions were open at it."""
        self.problems: list[Problem] = []

    def fault(self, message: str, line: int, hint: str | None = None) -> None:
        self.problems.append(Problem(message, Place(self.path, line), hint))

    def close_above(self, depth: int) -> None:
        while len(self.open) > depth:
            condition = self.open.pop()
            hint = "a condition wraps whole fences, or stays inside one."
            self.fault(f"{{{{#if {condition.name}}}}} has no {{{{/if}}}}", condition.line, hint)

    def segment(self, number: int, segment: Segment) -> Compiled:
        text, line, depth = segment.text, segment.line, len(self.open)
        here = number if segment.keep else None
        guards = [[each.name, each.wanted, *each.test] for each in self.open]
        self.go_blocks.clear()
        names = {condition.name: condition.line for condition in self.open}
        nodes: list[JSON] = []
        if not segment.keep and (jinja := _JINJA_CONDITION.search(text)):
            hint = "add `syntax: jinja` to the frontmatter, or write {{#if name}} ... {{/if}}."
            self.fault(
                "{% if %} guards no step here", line + text.count("\n", 0, jinja.end()), hint
            )
        done = counted = 0
        for tag in _TAG.finditer(text):
            line += text.count("\n", counted, tag.start())
            counted = tag.start()
            if not (node := self.node(tag, line, here)):
                continue
            before, end = text[done : tag.start()], tag.end()
            if isinstance(node, list) and node[0] != "value":
                before, end = _without_own_line(text, done, tag)
            if isinstance(node, list) and len(node) > 1:
                names.setdefault(node[1], line)
            nodes += [before, node] if before else [node]
            done = end
        nodes += [text[done:]] if text[done:] else []
        if segment.keep:
            nodes += [["end"]] * (len(self.open) - depth)
            self.close_above(depth)
        return Compiled([guards, nodes], names, setting="".join(map(_without_line, guards)))

    def node(self, tag: re.Match[str], line: int, here: int | None) -> JSON:
        """What a tag compiles to; None if it stays text."""
        ours = bool(self.open) and self.open[-1].segment == here
        if tag["escape"]:
            return "{{"
        if here is not None and self.is_go(tag):
            return None
        if tag["name"]:
            return ["value", tag["name"], self.filters(tag["filters"], line), line]
        if tag["condition"]:
            if len(self.open) == NESTING_LIMIT:
                self.fault(f"conditions are nested deeper than {NESTING_LIMIT}", line)
                raise TaskpError.of(self.problems)
            literal = re.sub(r"""\A(["'])(.*)\1\Z""", r"\2", tag["literal"] or "")
            test = [tag["operator"], literal, line] if tag["operator"] else []
            self.open.append(_Condition(tag["condition"], line, here, test=test))
            return ["if", tag["condition"], *test]
        if tag["otherwise"] and ours and self.open[-1].wanted:
            self.open[-1].wanted = False
            return ["else"]
        if tag["close"] and ours:
            self.open.pop()
            return ["end"]
        if tag["otherwise"] or tag["close"]:
            self.fault(f"{tag[0]} has no {{{{#if}}}} of its own", line, ESCAPE_HINT)
        elif (block := tag["block"]) and (
            here is None or block.startswith("#if") or (ours and block.startswith("else"))
        ):
            # Left as text around a fence, it would let a step run that was meant to be guarded.
            hint = 'a condition is {{#if name}}, {{#if name == "text"}} or !=; for more, use'
            self.fault(f"cannot read {tag[0]}", line, f"{hint} `syntax: jinja`. {ESCAPE_HINT}")
        return None

    def is_go(self, tag: re.Match[str]) -> bool:
        """Whether a tag belongs to a Go template, as in kubectl's `{{range .items}}...{{end}}`."""
        if tag["go_open"]:
            self.go_blocks.append(len(self.open))
            return True
        if not self.go_blocks or self.go_blocks[-1] != len(self.open):
            return False
        if tag["go_close"] or tag["name"] == "end":
            self.go_blocks.pop()
        is_else = tag["otherwise"] or (tag["block"] or "").startswith("else")
        return bool(tag["go_close"] or is_else or tag["name"] in _GO_WORDS)

    def filters(self, text: str, line: int) -> list[str]:
        names = [name.strip() for name in text.split("|")[1:]]
        known = [*BINDINGS, *ENCODINGS]
        for name in names:
            if name not in known:
                near = did_you_mean(name, known) or f"the filters are: {', '.join(known)}."
                self.fault(f'unknown filter "{name}"', line, f"{near} {ESCAPE_HINT}")
        for name in names[:-1]:
            if name in BINDINGS:
                self.fault(f'the filter "{name}" must come last', line)
        return [name for name in names if name in known]


def _without_line(guard: Sequence[JSON]) -> str:
    name, wanted, *test = guard
    return str([name, wanted]) + (f' {test[0]} "{test[1]}"' if test else "")


def _without_own_line(text: str, done: int, tag: re.Match[str]) -> tuple[str, int]:
    """The text before a tag, and where text resumes. A tag alone on a line takes the line along.

    An empty line in its place would end a command that is continued with backslashes.
    """
    before = text[done : tag.start()]
    trimmed = before.rstrip(" \t")
    start = done + len(trimmed)
    if (start == 0 or text[start - 1] == "\n") and (rest := _LINE_END.match(text, tag.end())):
        return trimmed, rest.end()
    return before, tag.end()
