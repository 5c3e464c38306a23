"""Braces that name one of the skill's variables, and yet stay text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from taskp import VARIABLE_NAME, Problem, Skill, Step, variable_names

_EXPRESSION = re.compile(rf"(?<!\$)\{{\{{[ \t]*+({VARIABLE_NAME})[ \t]*+[|.\[][^{{}}\n]*+\}}\}}")


def lint_braces(skill: Skill, steps: Sequence[Step]) -> Iterator[Problem]:
    """A warning for each, such as `{{name|default("x")}}`. Escaped braces end a piece of text."""
    names = set(variable_names(skill, steps))
    for step in steps:
        nodes = step.template.code[1] if step.template.syntax == "braces" else ()
        for text in (node for node in nodes if isinstance(node, str)):
            for found in _EXPRESSION.finditer(text):
                if found[1] in names:
                    hint = "expressions need `syntax: jinja`. Write \\{{ to keep the braces."
                    yield Problem(f"{found[0]} is not filled in", step.place, hint, "warning")
