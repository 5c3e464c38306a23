"""Parsing `allowed-tools` and `disallowed-tools`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from taskp import JSON, Place, Problem

Rule = tuple[str, str | None]
"""A tool, with a pattern or with None for every use."""

TOOL_NAMES = {
    "bash": ["bash"],
    "shell": ["bash"],
    "read": ["read"],
    "write": ["write", "edit"],
    "edit": ["edit"],
    "multiedit": ["edit"],
    "glob": ["glob"],
    "grep": ["grep"],
    "webfetch": ["fetch"],
    "fetch": ["fetch"],
    "askuserquestion": ["ask_user"],
    "ask_user": ["ask_user"],
    "skill": ["skill"],
    "taskp_run": ["taskp_run"],
}
"""Our tools, by the names that other programs give them."""


def parse_rules(value: JSON) -> Iterator[Rule]:
    """`Read, Bash(git log:*)` as rules for our tools. Other entries are left out."""
    for item in entries(value):
        if found := re.fullmatch(r"(\w+)\s*(?:\((.+)\))?", item, re.S):
            pattern = None if found[2] is None or found[2].strip() == "*" else found[2].strip()
            yield from ((tool, pattern) for tool in TOOL_NAMES.get(found[1].lower(), ()))


def describe_rules(rules: Iterable[Rule]) -> str:
    """Rules as a person reads them."""
    return ", ".join(dict.fromkeys(t if p is None else f"{t}({p})" for t, p in rules))


def unclosed(key: str, value: JSON, place: Place) -> Iterator[Problem]:
    """The error for a rule that cannot be read. Ignoring it could allow what it forbids."""
    text = flat_text(value)
    if text.count("(") > text.count(")"):
        yield Problem(f"{key} has a ( that is never closed", place)


def entries(value: JSON) -> Iterator[str]:
    """The words of a list, with all that is in parentheses kept in its word."""
    text = flat_text(value, ",")
    start = depth = 0
    # A space before a pattern must not leave the bare name, which would cover everything.
    gaps = {at for gap in re.finditer(r"(?<=\w)\s++\(", text) for at in range(*gap.span())}
    for at, letter in enumerate(f"{text} "):
        depth = max(0, depth + (letter == "(") - (letter == ")"))
        if not depth and at not in gaps and (letter.isspace() or letter in ",[]\"'"):
            if start < at:
                yield text[start:at]
            start = at + 1


def flat_text(value: JSON, joint: str = " ") -> str:
    """Text that YAML may have read as a list or a table."""
    if isinstance(value, dict):
        return joint.join(f"{key}:{flat_text(inner, joint)}" for key, inner in value.items())
    if isinstance(value, list):
        return joint.join(flat_text(item, joint) for item in value)
    return "" if value is None else str(value)
