"""Which fences of a body are steps, and what their attributes say."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from taskp import (
    JSON,
    VARIABLE_NAME,
    FaultyTextError,
    Place,
    Problem,
    Segment,
    Skill,
    TaskpError,
    Workspace,
    compile_segments,
    did_you_mean,
)
from taskp_markdown.blocks import STEP_KINDS, Block, blocks

SWITCHES = ("skip", "secret", "confirm")
VALUED = {
    # attribute: the step's field, the shape of its value, and that shape in words
    "id": ("id", r"[^\W\d][\w.-]*", "a name"),
    "capture": ("capture", VARIABLE_NAME, "a variable's name"),
    "cwd": ("cwd", r"(?!.*\{\{).+", "a directory, without variables"),
    "timeout": ("timeout_ms", r"[1-9][0-9]{0,11}", "a number of milliseconds"),
    "retry": ("retry", r"[0-9]{1,3}", "a number below 1000"),
}
_FENCE_LINE = re.compile(
    rf"^[ \t]*+(`{{3,}}+|~{{3,}}+)[ \t]*+({'|'.join(STEP_KINDS)})(?![\w-]|.*(`|\bskip\b))",
    re.I | re.M,
)


def parse_steps(workspace: Workspace, skill: Skill) -> JSON:
    """Each step's template, line and other fields; and the errors. May raise TaskpError."""
    start = Place(str(skill.path), skill.body_line)
    lines = skill.body.split("\n")
    problems: list[Problem] = []
    segments: list[Segment] = []
    steps: list[tuple[int, dict[str, JSON]]] = []
    heading, done = "", 0
    for block in blocks(skill.body):
        if block.kind == "heading":
            heading = heading if block.quoted else block.text
            continue
        place = start.down(block.start)
        problems += _structure_problems(block, place)
        if block.kind == "literal":
            continue
        # Examples and comments are left out whole: braces in them are not ours.
        segments.append(Segment("\n".join(lines[done : block.start]), start.line + done, False))
        done = block.end
        if block.is_step:
            title = heading or _title(block.text)
            steps.append((place.line, {"title": title} | _attributes(block, place, problems)))
            segments.append(Segment(block.text, place.line + 1))
    segments.append(Segment("\n".join(lines[done:]), start.line + done, False))
    if not steps and not problems:
        hint = "add a fence tagged bash, or set `mode: agent` to hand the text to a model."
        problems.append(
            Problem(f"{skill.ref} has no step", start.down(-1 if skill.action else 0), hint)
        )
    try:
        templates = compile_segments(workspace, skill, segments)
    except FaultyTextError as error:
        templates = list(error.results)
        problems += error.problems
    except TaskpError as error:
        raise TaskpError.of([*problems, *error.problems]) from None
    return [[template, *step] for template, step in zip(templates, steps, strict=True)], problems


def _title(script: str) -> str:
    """The script's first line, cut neither through a variable nor after an exported value."""
    cut = script.strip()[:60].partition("\n")[0]
    line = re.sub(r"\s*\{(\{[^}]*\}?)?$", "", cut) if len(cut) == 60 else cut
    # Titles are recorded, and what a step exports never is.
    return re.sub(r"(\bexport\s[^=]*)=.*", r"\1", line)


def _structure_problems(block: Block, place: Place) -> Iterator[Problem]:
    """A step that Markdown does not see is an error, or the steps after it would run alone."""
    if block.quoted:
        return
    if not block.closed:
        hint = "in a list, every line of a fence needs the item's indent." if block.nested else None
        yield Problem(f"this {block.kind} is never closed", place, hint)
    elif block.kind == "literal" and (found := _FENCE_LINE.search(block.text.split("<!--")[0])):
        place = place.down(block.text.count("\n", 0, found.start()))
        if block.marker == "html":
            hint = "put an empty line above it, or mark it `skip`."
            yield Problem("Markdown takes this fence for part of the HTML above it", place, hint)
        else:
            hint = "unindent it, or mark it `skip`."
            yield Problem("this fence is indented too far to be one", place, hint)


def _attributes(block: Block, place: Place, problems: list[Problem]) -> dict[str, JSON]:
    language, *rest = re.split(r"(?=\W)", block.marker, maxsplit=1)
    fields: dict[str, JSON] = {"kind": STEP_KINDS[language.lower()]}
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
            field, shape, described = VALUED[name]
            if not re.fullmatch(shape, value):
                problems.append(Problem(f"{name}= must be {described}", place))
            elif field in fields:
                problems.append(Problem(f"the attribute {name} is given twice", place))
            else:
                fields[field] = int(value) if name in ("timeout", "retry") else value
        else:
            known = [*VALUED, *SWITCHES]
            hint = did_you_mean(name, known) or f"the attributes are: {', '.join(known)}."
            problems.append(Problem(f'unknown attribute "{name}"', place, hint))
    return fields
