"""The attributes of a fence, such as `capture=` and `confirm`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Mapping

from taskp import (
    JSON,
    VARIABLE_NAME,
    Place,
    Problem,
    did_you_mean,
    parse_duration,
    unit_warnings,
)
from taskp_markdown.blocks import STEP_KINDS, Block

PROGRAM = "program"
"""The kind of a step in another language."""

SWITCHES = (
    "skip",
    "run",
    "secret",
    "renewable",
    "confirm",
    "manual",
    "undo",
    "always",
    "commit",
    "parallel",
)
# An attribute that means something only together with another.
REQUIRES = {"renewable": "secret", "always": "undo"}
# The attributes that a fence of each sort has no use for.
EXCLUDES = {
    "undo": ("id", "capture", "commit", "parallel", "renewable"),
    "manual": ("capture", "cwd", "timeout", "retry", "secret", "parallel"),
}

VALUED: Mapping[str, tuple[str, str, Callable[[str], JSON], str]] = {
    # attribute: the step's field, the shape of its value, its parser, and that shape in words
    "id": ("id", r"[^\W\d][\w.-]*", str, "a name"),
    "capture": ("capture", VARIABLE_NAME, str, "a variable's name"),
    "cwd": ("cwd", r".+", str, "a directory"),
    "timeout": ("timeout_ms", r".+", parse_duration, "a duration such as 30s, 5m or 2h"),
    "retry": ("retry", r"[0-9]{1,3}", int, "a number below 1000"),
    "until": ("until", r".*\S.*", str, "a command"),
}


def parse_attributes(block: Block, place: Place, problems: list[Problem]) -> dict[str, JSON]:
    """The fields of a fence's step. Mistakes are added to `problems`."""
    language, *rest = re.split(r"(?=[\s{,:])", block.marker, maxsplit=1)
    fields: dict[str, JSON] = {"kind": STEP_KINDS.get(language.lower(), PROGRAM)}
    if fields["kind"] == PROGRAM:
        fields["data"] = {"language": language.lower(), "code": block.text}
    try:
        words = shlex.split("".join(rest))
    except ValueError:
        problems.append(Problem("a quote among the fence's attributes is never closed", place))
        return fields
    for word in words:
        name, equals, value = word.partition("=")
        name = name.lower()
        if name in SWITCHES and not equals:
            fields[name] = True
        elif name in SWITCHES:
            problems.append(Problem(f"the attribute {name} takes no value", place))
        elif name in VALUED:
            field, shape, parse, described = VALUED[name]
            if field in fields:
                problems.append(Problem(f"the attribute {name} is given twice", place))
            try:
                if not re.fullmatch(shape, value):
                    raise ValueError(value)
                fields[field] = parse(value)
            except ValueError:
                problems.append(Problem(f"{name}= must be {described}", place))
            problems += unit_warnings(value, place) if name == "timeout" else []
        else:
            known = [*VALUED, *SWITCHES]
            hint = did_you_mean(name, known) or f"the attributes are: {', '.join(known)}."
            problems.append(Problem(f'unknown attribute "{name}"', place, hint))
    fields.pop("run", None)
    if fields["kind"] == "manual" or "manual" in fields:
        fields |= {"kind": "manual", "manual": True}
    problems += [Problem(message, place) for message in _conflicts(fields)]
    if "until" in fields:  # `retry` then counts further answers, and does not restart the step.
        fields["data"] = {name: fields.pop(name) for name in ("until", "retry") if name in fields}
    return fields


def _conflicts(fields: Mapping[str, JSON]) -> Iterator[str]:
    if "until" in fields and fields["kind"] != "agent":
        yield "the attribute until goes on an agent fence"
    for name, other in REQUIRES.items():
        if name in fields and other not in fields:
            yield f"the attribute {name} goes with {other}"
    for sort, names in EXCLUDES.items():
        for name in names if sort in fields else ():
            if (VALUED[name][0] if name in VALUED else name) in fields:
                yield f"the attribute {name} cannot be combined with {sort}"
