"""Filling in a text that was compiled from the default syntax."""

from __future__ import annotations

from taskp import JSON, Parts, Place, Slot, Values, make_slot

FALSE_TEXTS = ("", "false")


def render(code: JSON, values: Values, path: str) -> Parts | None:
    """`code` is the conditions around the text, and its nodes in a flat list."""
    guards, nodes = code

    def holds(name: str) -> bool:
        return values[name].text not in FALSE_TEXTS

    if any(holds(name) != wanted for name, wanted in guards):
        return None
    parts: list[str | Slot] = []
    branches: list[bool] = []
    for node in nodes:
        match node:
            case ["if", name]:
                branches.append(holds(name))
            case ["else"]:
                branches[-1] = not branches[-1]
            case ["end"]:
                branches.pop()
            case ["value", name, filters, line] if all(branches):
                parts.append(make_slot(name, values[name], filters, Place(path, line)))
            case str() if all(branches):
                parts.append(node)
    return parts
