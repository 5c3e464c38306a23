"""Braces that do not do what they seem to: expressions, and comparisons that are never true."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from taskp import (
    JSON,
    VARIABLE_NAME,
    Input,
    Place,
    Problem,
    Skill,
    Step,
    TaskpError,
    Template,
    Workspace,
    compile_text,
    input_type,
    parse_input,
    variable_names,
)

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


def comparison_problems(
    workspace: Workspace, skill: Skill, steps: Sequence[Step]
) -> Iterator[Problem]:
    """An error for each comparison with a literal that its input can never be."""
    specs = {spec.name: spec for spec in skill.inputs}
    templates = [each.template for step in steps for each in (step, step.undo) if each]
    for key, value in skill.settings.items():
        templates += _templates(workspace, skill, key, value)
    for template in (each for each in templates if each.syntax == "braces"):
        guards, nodes = template.code
        tests = [[guard[0], *guard[2:]] for guard in guards]
        tests += [node[1:] for node in nodes if isinstance(node, list) and node[0] == "if"]
        for name, operator, literal, line in (test for test in tests if len(test) > 1):
            if name in specs and (why := _never(workspace, specs[name], literal)):
                outcome = "never" if operator == "==" else "always"
                message = f'{name} {operator} "{literal}" is {outcome} true: {why.message}'
                yield Problem(message, Place(template.path, line), why.hint)


def _templates(workspace: Workspace, skill: Skill, key: str, value: JSON) -> Iterator[Template]:
    """The texts with a condition in a setting, such as a hook."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _templates(workspace, skill, f"{key}.{name}", item)
    elif isinstance(value, str) and "#if" in value:
        with suppress(TaskpError):  # The setting's owner reports that.
            yield compile_text(workspace, skill, value, skill.place(key).line)


def _never(workspace: Workspace, spec: Input, literal: str) -> TaskpError | None:
    """Why an input cannot have the value `literal`, if it cannot."""
    kind = input_type(workspace, spec)
    if not literal or kind.choices or kind.widget == "path" or spec.type == "json":
        return None
    try:
        value = parse_input(workspace, spec, literal)
    except TaskpError as error:
        return TaskpError(error.message.removeprefix(f"{spec.name}: "), hint=error.hint)
    if isinstance(value.data, bool) and value.text != literal:
        return TaskpError("a confirm is true or false", hint=f"compare it with {value.text}.")
    return None
