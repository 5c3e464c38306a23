"""Which fences of a body are steps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches

from taskp import (
    JSON,
    FaultyTextError,
    Place,
    Problem,
    Segment,
    Skill,
    TaskpError,
    Workspace,
    compile_segments,
    compile_text,
)
from taskp_markdown.blocks import STEP_KINDS, Block, blocks
from taskp_template.attributes import PROGRAM, parse_attributes

_FENCE_LINE = re.compile(
    rf"^[ \t]*+(`{{3,}}+|~{{3,}}+)[ \t]*+({'|'.join(STEP_KINDS)}|\w++[^`\n]*[ \t]run)"
    r"(?![\w-]|.*(`|\bskip\b))",
    re.I | re.M,
)
# A reader takes a fence in one of these for something to run, unlike `text`, `json` or `yaml`.
_CODE_LANGUAGE = re.compile(
    r"(z|k|da|fi|pw)sh|nu|powershell|ps1|bat|cmd|console|terminal|sh(ell)?-?session|(p|my)?sql"
    r"|py(thon3?)?|[jt]s|(java|type)script|node|rb|ruby|perl|php|lua"
)
_ASSIGNMENT = re.compile(
    r"""(?<![^\s;])([A-Za-z_]\w*)=(?!"?(?:\$|\{\{))(?:'[^']*'?|"[^"]*"?|\([^)]*\)?|[^\s;'"(])+"""
)


def parse_steps(workspace: Workspace, skill: Skill) -> JSON:
    """Each step's template, line and other fields; and the problems. May raise TaskpError."""
    start = Place(str(skill.path), skill.body_line)
    lines = skill.body.split("\n")
    problems: list[Problem] = []
    segments: list[Segment] = []
    steps: list[tuple[int, dict[str, JSON]]] = []
    heading, done = "", 0
    prose_start, comments = 0, set[int]()
    above_fence: JSON = None
    for block in blocks(skill.body):
        if block.kind == "heading":
            if not block.quoted:
                heading, prose_start = block.text, block.end
            continue
        place = start.down(block.start)
        problems += _structure_problems(block, place, lines[block.start])
        problems += _ignored_code(block, place)
        if block.kind == "literal":
            continue
        # Examples and comments are left out whole: braces in them are not ours.
        segments.append(Segment("\n".join(lines[done : block.start]), start.line + done, False))
        done = block.end
        if block.kind == "comment":
            comments.update(range(block.start, block.end))
        elif not block.is_step:
            above_fence = None if _is_code(block) else above_fence
        else:
            above = [lines[at] for at in range(prose_start, block.start) if at not in comments]
            prose_start = block.end
            fields = {"title": heading or _title(block.text), "prose": "\n".join(above).strip()}
            fields |= parse_attributes(block, place, problems)
            if "undo" in fields and (why := _misplaced_undo(above_fence)):
                hint = "an undo fence follows the step that it reverses."
                problems.append(Problem(why, place, hint))
            steps.append((place.line, fields))
            above_fence = fields
            # Code in another language is not a template, but conditions around it apply.
            text = "" if fields["kind"] == PROGRAM else block.text
            segments.append(Segment(text, place.line + 1))
    segments.append(Segment("\n".join(lines[done:]), start.line + done, False))
    if not (steps or skill.settings.get("needs")) and all(
        problem.severity == "warning" for problem in problems
    ):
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
    for at, (line, fields) in enumerate(steps):
        data: JSON = fields.get("data", {})
        for text in fields.get("cwd", ""), data.get("until", ""):
            if "{{" in text:  # The step waits for these variables too.
                names = compile_text(workspace, skill, text, line).names
                templates[at] = templates[at]._replace(names={**names, **templates[at].names})
    return [[template, *step] for template, step in zip(templates, steps, strict=True)], problems


def _misplaced_undo(above_fence: JSON) -> str | None:
    # When a step is switched off with `skip`, its undo must not pass to the step before.
    if above_fence is None:
        return "this undo has no step"
    return "the step above has an undo already" if "undo" in above_fence else None


def _is_code(block: Block) -> bool:
    tag = (block.marker.lower().split() or [""])[0]
    return not block.quoted and bool(tag in STEP_KINDS or _CODE_LANGUAGE.fullmatch(tag))


def _title(script: str) -> str:
    """The script's first line, not cut through a variable, and without assigned values."""
    cut = script.strip()[:60].partition("\n")[0]
    line = re.sub(r"\s*\{(\{[^}]*\}?)?$", "", cut) if len(cut) == 60 else cut
    # Titles are recorded, and a variable's value never is.
    return _ASSIGNMENT.sub(r"\1=...", re.sub(r"(\bexport\s[^=]*)=.*", r"\1", line))


def _ignored_code(block: Block, place: Place) -> Iterator[Problem]:
    tag, *attributes = block.marker.lower().split() or [""]
    if block.kind != "fence" or block.quoted or block.is_step or "skip" in attributes:
        return
    is_misspelt = get_close_matches(re.sub(r"\W", "", tag), STEP_KINDS, cutoff=0.75)
    if is_misspelt or _CODE_LANGUAGE.fullmatch(tag):
        hint = f"tag a step with one of {', '.join(STEP_KINDS)}, or mark the fence `skip`."
        if re.fullmatch(r"py(thon3?)?|js|javascript|node", tag):
            hint = f"write `{tag} run` to make it a step, or `{tag} skip` for an example."
        message = f'a fence tagged "{tag}" is not a step, so it never runs'
        yield Problem(message, place, hint, "warning", at_run=True)


def _structure_problems(block: Block, place: Place, first_line: str) -> Iterator[Problem]:
    """A step that Markdown does not see is an error, or the steps after it would run alone."""
    if block.quoted:
        return
    if not block.closed:
        hint = "in a list, every line of a fence needs the item's indent." if block.nested else None
        yield Problem(f"this {block.kind} is never closed", place, hint)
    elif block.kind == "fence":
        # The line that seems to close it is then the end of the step that it swallowed.
        opener = re.findall(r"`{3,}|~{3,}", first_line)[0]
        for inner in _FENCE_LINE.finditer(block.text):
            if inner[1].startswith(opener) and inner.start(1) - inner.start() < 4:
                line = place.line + 1 + block.text.count("\n", 0, inner.start())
                hint = "close it, or give it more backticks if it is meant to show that fence."
                yield Problem(
                    f"this fence is not closed above the step on line {line}", place, hint
                )
                break
    elif block.kind == "literal" and (found := _FENCE_LINE.search(block.text.split("<!--")[0])):
        place = place.down(block.text.count("\n", 0, found.start()))
        if block.marker == "html":
            hint = "put an empty line above it, or mark it `skip`."
            yield Problem("Markdown treats this fence as part of the HTML above it", place, hint)
        else:
            hint = "unindent it, or mark it `skip`."
            yield Problem(
                "this fence is indented too far, so Markdown treats it as text", place, hint
            )
