"""Filling in a text that was compiled from the default syntax."""

from __future__ import annotations

from collections.abc import Sequence

from taskp import JSON, Parts, Place, Slot, Value, Values, make_slot

FALSE_TEXTS = ("", "false")


def render(code: JSON, values: Values, path: str) -> Parts | None:
    """`code` is the conditions around the text, and its nodes in a flat list."""
    guards, nodes = code

    def holds(name: str, test: Sequence[JSON]) -> bool:
        if not test:
            return values[name].text not in FALSE_TEXTS
        return _equals(values[name], test[1]) is (test[0] == "==")

    if any(holds(name, test) != wanted for name, wanted, *test in guards):
        return None
    parts: list[str | Slot] = []
    branches: list[bool] = []
    for node in nodes:
        match node:
            case ["if", name, *test]:
                branches.append(holds(name, test))
            case ["else"]:
                branches[-1] = not branches[-1]
            case ["end"]:
                branches.pop()
            case ["value", name, filters, line] if all(branches):
                parts.append(make_slot(name, values[name], filters, Place(path, line)))
            case str() if all(branches):
                parts.append(node)
    return parts


def _equals(value: Value, literal: str) -> bool:
    """Numbers are compared as numbers, so that 3.0 is 3. Anything else is compared as text."""
    if type(value.data) in (int, float):
        try:
            return bool(value.data == (float if "." in literal else int)(literal))
        except ValueError:
            return False
    return value.text == literal
