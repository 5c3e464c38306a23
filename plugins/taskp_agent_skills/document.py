"""Parsing an Agent Skill into the plain JSON that the cache contains.

These files were written for other programs, so a key that taskp has no use for is skipped.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from taskp import JSON, Place, Problem, SkillKey, TaskpError, Workspace, digest
from taskp.validation import validate
from taskp.yamlfile import Document, parse_yaml, split_frontmatter
from taskp_agent_skills import KEY
from taskp_markdown.document import is_native
from taskp_tools.tool_rules import flat_text, parse_rules, unclosed

DESCRIPTION_LIMIT = 200
APPLIED_KEYS = ("output_schema", "budget")
"""The keys of taskp's that only restrict a run, and so need no trust."""

_FRONTMATTER = re.compile(r"(\s*---[ \t]*\n)(.*?)^---[ \t]*(?:\n|\Z)", re.S | re.M)
# Comments and code spans are matched only to be skipped, as in "end it with `!` or `?`".
_INLINE = re.compile(
    r"(?<!\S)!`(?P<command>[^`\n]+)`"
    r"|<!--(?s:.*?)(?:-->|\Z)"
    r"|(?<!`)(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)"
)
_KEY = re.compile(r"^([\w-]+):", re.M)


def parse_skill(workspace: Workspace, text: str, path: str) -> JSON:
    """The fields of the skill and its problems, or False for a taskp skill. Raises TaskpError."""
    document, body, body_line = _split(text, path)
    if is_native(workspace, document.data):
        return False
    data = {key.strip().lower().replace("_", "-"): value for key, value in document.data.items()}
    problems = list(document.warnings)
    if data.get("hooks"):
        message = "taskp does not run the hooks of an Agent Skill"
        problems.append(Problem(message, document.place("hooks"), severity="warning"))
    if "until" in data:
        hint = "add `mode: agent`, which makes it a taskp skill."
        problems.append(
            Problem("an Agent Skill has no `until` check", document.place("until"), hint)
        )
    limits = data.get("disallowed-tools")
    problems += unclosed("disallowed-tools", limits, document.place("disallowed-tools"))
    own = {
        "allowed": list(parse_rules(data.get("allowed-tools"))),
        "disallowed": list(parse_rules(data.get("disallowed-tools"))),
        "argument_names": re.findall(r"\b[^\W\d]\w*", flat_text(data.get("arguments"))),
        "digest": digest(text),
        "sandbox": data.get("sandbox"),
        "inline_commands": list(_inline_commands(body)),
    }
    settings: dict[str, JSON] = {KEY: own}
    if isinstance(metadata := validate(Any, data.get("metadata"))[0], dict):
        settings["metadata"] = metadata
    for key in workspace.plugins.all(SkillKey):
        if key.name in APPLIED_KEYS and (given := data.get(key.name.replace("_", "-"))) is not None:
            settings[key.name], faults = validate(key.type, given)
            place = document.place(key.name)
            problems += [Problem(f"{key.name}: {fault.message}", place) for fault in faults]
    if validate(bool, data.get("always"))[0]:
        settings["always"] = True
    if validate(bool, data.get("disable-model-invocation"))[0]:
        settings["serve"] = False
    first_line = next((line for line in body.split("\n") if line.strip("# \t")), "")
    description = flat_text(data.get("description")) or first_line.strip("# \t")[:DESCRIPTION_LIMIT]
    return {
        "description": " ".join(description.split()),
        # A skill may be no more than its description.
        "body": body if body.strip() else description,
        "body_line": body_line,
        "settings": settings,
        "problems": problems,
    }


def _inline_commands(body: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and text of each. One in a fenced example or an HTML comment is only text."""
    if "!`" not in body and "`!" not in body:
        return
    from taskp_markdown.blocks import blocks

    offsets = [0, *(found.end() for found in re.finditer("\n", body)), len(body) + 1]
    done = 0
    for block in blocks(body):
        if block.kind in ("fence", "comment"):
            start, end = offsets[block.start], offsets[block.end] - 1
            yield from _in_prose(body, done, start)
            if block.marker == "!" and block.closed and not block.quoted and block.text.strip():
                yield start, end, block.text.rstrip("\n")
            done = end
    yield from _in_prose(body, done, len(body))


def _in_prose(body: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    for found in _INLINE.finditer(body, start, end):
        if found["command"]:
            yield *found.span(), found["command"]


def _split(text: str, path: str) -> tuple[Document, str, int]:
    try:
        return split_frontmatter(text, path)
    except TaskpError:
        if not (found := _FRONTMATTER.match(text)) or not _KEY.search(found[2]):
            raise
    # Other programs take values that are not YAML, such as `argument-hint: [file] [line]`.
    data: dict[str, JSON] = {}
    lines: dict[str, int] = {}
    warnings: list[Problem] = []
    lead, *entries = _KEY.split(found[2])
    place = Place(path, (found[1] + lead).count("\n") + 1)
    for key, value in zip(entries[::2], entries[1::2], strict=True):
        if key in data:
            warnings.append(
                Problem(f'"{key}" is given twice', place, "the last one is used.", "warning")
            )
        try:
            data[key] = parse_yaml(f"value: {value.lstrip(' ')}", place).data["value"]
        except TaskpError:
            data[key] = value.strip()
            message = f"{key} is not valid YAML, so it is read as text"
            warnings.append(Problem(message, place, "put it in quotes.", "warning"))
        lines[key.lower()] = place.line
        place = place.down(value.count("\n"))
    return Document(data, path, lines, warnings), text[found.end() :], found[0].count("\n") + 1
