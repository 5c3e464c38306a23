"""Turning a query's variables into bound parameters."""

from __future__ import annotations

import re

from taskp import JSON, Parts, Slot, TaskpError, Values

_MARK = "\0"  # Stands for a slot. No skill and no value can hold it.
_TOKEN = re.compile(
    r"""(?P<text>'(?:[^']|'')*+')
      | (?P<name>"[^"]*" | `[^`]*` | \[[^\]]*\])
      | (?P<comment>--[^\n]* | /\*.*?(?:\*/|\Z))
      | \x00""",
    re.VERBOSE | re.DOTALL,
)


def bind(parts: Parts, values: Values) -> tuple[str, dict[str, JSON]]:
    """The query with a named parameter for each value, and the parameters. `raw` stays SQL."""
    slots = iter([part for part in parts if isinstance(part, Slot) and part.binding != "raw"])
    parameters: dict[str, JSON] = {}

    def parameter(value: JSON) -> str:
        parameters[name := f"value{len(parameters)}"] = value
        return f" :{name} "

    def replace(token: re.Match[str]) -> str:
        first, *rest = token[0].split(_MARK)
        inside = [next(slots) for _ in rest]
        if not inside:
            return first
        if token["comment"]:
            return " "
        if token["name"]:
            raise TaskpError(
                f'"{inside[0].name}" stands in a quoted name, where SQL takes no value',
                hint="text goes in single quotes. For a table or column, use choices and |raw.",
            )
        if token["text"]:  # '%{{word}}%' becomes ('%' || :value0 || '%').
            joined = (
                f"' ||{parameter(s.text)}|| '{after}" for s, after in zip(inside, rest, strict=True)
            )
            return f"({first}{''.join(joined)})"
        if inside[0].binding == "words":
            return ",".join(map(parameter, inside[0].text.split()))
        return parameter(_typed(inside[0], values))

    marked = "".join(
        p if isinstance(p, str) else p.text if p.binding == "raw" else _MARK for p in parts
    )
    return _TOKEN.sub(replace, marked), parameters


def _typed(slot: Slot, values: Values) -> JSON:
    """A number or confirm as a number, since SQLite holds that `5 = '5'` is false."""
    value = values.get(slot.name)
    is_number = value and value.text == slot.text and isinstance(value.data, int | float)
    return value.data if value and is_number else slot.text
