"""Turning a document into the text of a skill, for `taskp init --from`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from taskp import JSON, ExitCode, Skill, TaskpError, Workspace, plan_skill
from taskp.files import read_text
from taskp_documents import MODE
from taskp_documents.first_case import first_case
from taskp_documents.parser import fence_text
from taskp_documents.placeholders import input_name
from taskp_documents.sections import document_blocks, section_lines
from taskp_documents.source import escape_braces, open_document, template_text
from taskp_markdown.blocks import Block

_TYPES = {
    "integer": re.compile(r"(?:\w+_)?(?:port|replicas|count|seconds|pid)"),
    "path": re.compile(r"(?:\w+_)?(?:file|dir|directory|folder)"),
}


class Converted(NamedTuple):
    """What a skill needs in order to do what a document does."""

    keys: dict[str, JSON]
    """Its frontmatter."""
    body: str
    case: dict[str, JSON]
    """A first test of it."""


def convert(workspace: Workspace, typed: str) -> Converted:
    """`FILE.md` or `FILE.md#heading` as a skill. Raises TaskpError."""
    if not (listing := open_document(workspace, typed)):
        raise TaskpError(f'no Markdown file at "{typed}"', code=ExitCode.NOT_FOUND)
    document = listing.load(False)
    plan_skill(workspace, document)
    scripts = document.settings[MODE]
    names = {spec.name for spec in document.inputs}
    unset = (name for script in scripts for name in script["unset"])
    variables = {input_name(name): name for name in unset if input_name(name) in names}
    inputs = [
        {"name": spec.name, "type": _type(spec.name, spec.type), "message": _message(spec.message)}
        | ({"env": variables[spec.name]} if spec.name in variables else {})
        for spec in document.inputs
    ]
    commands = "\n".join(text for script in scripts[:-1] for text, _ in script["pieces"])
    keys = {
        "description": document.description,
        "inputs": inputs,
        "env": {variable: f"{{{{{name}}}}}" for name, variable in variables.items()},
        "keep_cwd": bool(re.search(r"\b(?:cd|pushd)\b", commands)),
    }
    body = "".join(_body(workspace, document)).strip("\n") + "\n"
    keys = {key: value for key, value in keys.items() if value}
    return Converted(keys, body, first_case(inputs, scripts))


def _type(name: str, kind: str) -> str:
    guesses = (guess for guess, pattern in _TYPES.items() if pattern.fullmatch(name))
    return next(guesses, kind) if kind == "text" else kind


def _message(written: str) -> str:
    words = re.sub(r"[_-]", " ", written.strip("<>$")).lower()
    return words[:1].upper() + words[1:]


def _body(workspace: Workspace, document: Skill) -> Iterator[str]:
    text = read_text(document.path)
    lines, found = text.split("\n"), document_blocks(text)
    _, section = section_lines(text, found, document.ref.partition("#")[2], str(document.path))
    by_fence = groupby(document.settings[MODE], lambda script: script["fence"])
    steps = {start: list(scripts) for start, scripts in by_fence}
    done = section.start
    for block in found:
        if block.start not in section or block.kind not in ("fence", "comment"):
            continue
        yield from (escape_braces(f"{line}\n") for line in lines[done : block.start])
        done, written = block.end, lines[block.start : block.end]
        if block.start in steps:
            yield _steps(workspace, block, written[0], steps[block.start])
        else:
            yield _example(block, written)
    yield from (escape_braces(f"{line}\n") for line in lines[done : section.stop])


def _example(block: Block, written: list[str]) -> str:
    """A fence that is not a step of the document must not become one of the skill."""
    if block.kind == "fence" and block.marker and not re.search(r"\sskip\b", written[0]):
        written[0] = f"{written[0].rstrip()} skip"
    if block.kind == "fence" and not block.closed:
        written.append(re.findall(r"`{3,}|~{3,}", written[0])[0])
    return "".join(f"{line}\n" for line in written)


def _steps(workspace: Workspace, fence: Block, opening: str, scripts: Sequence[JSON]) -> str:
    """The steps of one fence, and then its sample output."""
    fences = [fence_text(_info(workspace, s), template_text(s["pieces"])) for s in scripts]
    written = "".join(text for script in scripts for text, _ in script["pieces"])
    typed = {line.strip() for line in written.split("\n")}
    output = [
        line
        for line in fence.text.splitlines()
        if line.strip() not in typed and re.sub(r"^.*?[$%❯>] ", "", line).strip() not in typed
    ]
    if output:
        fences.append(fence_text("text", "\n".join([*output, ""])))
    lead = re.split("[`~]", opening)[0]  # In a list, the item's marker or its indent.
    return lead + indent("\n".join(fences), " " * len(lead))[len(lead) :]


def _info(workspace: Workspace, script: JSON) -> str:
    if script["shell"] or script["role"]:  # A person does it, in the other shell.
        return "bash manual"
    words = shlex.split(script["info"]) + (["skip"] if script["excluded"] else [])
    for at, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name == "cwd" and Path(value).is_relative_to(workspace.cwd):
            value = os.path.normpath(f"{{{{__project__}}}}/{os.path.relpath(value, workspace.cwd)}")
        words[at] = f"{name}={shlex.quote(value)}" if equals else word
    return " ".join(words)
