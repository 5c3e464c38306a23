"""From a Markdown file to a Skill and its plan, through the cache."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from taskp import (
    JSON,
    Executor,
    FaultyPlanError,
    Input,
    Listing,
    Place,
    Problem,
    Skill,
    Step,
    TaskpError,
    Workspace,
)
from taskp.files import read_text
from taskp_documents import MODE
from taskp_markdown.paths import path_ref, typed_path

TYPED = re.compile(r"(.+?\.(?:md|markdown|mdx))(?:#(.*))?", re.I | re.S)
"""A document's path, and the heading after it."""


def open_document(workspace: Workspace, typed: str) -> Listing | None:
    """The document, or the section of one, that `FILE.md` or `FILE.md#heading` names."""
    if not (found := TYPED.fullmatch(typed)):
        return None
    if not os.path.isfile(path := typed_path(workspace, found[1])):
        return None
    skill = read_document(workspace, path, found[2] or "")
    return Listing(name=skill.ref, scope=skill.scope, path=path, load=lambda running: skill)


def read_document(workspace: Workspace, path: Path, heading: str) -> Skill:
    """A document as a skill, whose body is its commands as taskp's fences. Raises TaskpError."""
    text = read_text(path)

    def parse() -> JSON:
        from taskp_documents.parser import parse_document

        return parse_document(text, path, heading)

    parsed = workspace.cache.get(f"document at {path}#{heading}", text, parse)
    return Skill(
        ref=path_ref(workspace, path) + parsed["anchor"],
        # Naming a project's skill accepts the project's hooks. Reading its README must not.
        scope=workspace.global_scope,
        path=path,
        mode=MODE,
        syntax="braces",
        description=parsed["description"],
        body=parsed["body"],
        inputs=[Input(**spec, required=False, ask=False) for spec in parsed["inputs"]],
        settings={MODE: parsed["scripts"]},
        problems=[Problem.from_json(problem) for problem in parsed["problems"]],
    )


def plan(skill: Skill, workspace: Workspace) -> list[Step]:
    """The steps that template mode makes of the body, as one terminal session."""
    if MODE not in skill.settings:
        hint = "a skill takes `mode: template`, and a document needs no frontmatter."
        raise TaskpError(
            f'"{MODE}" is not a valid mode for a skill', place=skill.place("mode"), hint=hint
        )
    scripts = [script for script in skill.settings[MODE] if not script["is_undo"]]
    if not scripts:
        return []  # The reader has said why.

    def placed(steps: Sequence[Step]) -> list[Step]:
        return [
            replace(
                step,
                title=escape_braces(script["title"]),
                prose=escape_braces(script["prose"]),
                place=Place(str(skill.path), script["line"]),
                lines=script["lines"],
                keep_cwd=not step.cwd,
                undo=step.undo and replace(step.undo, keep_cwd=not step.undo.cwd),
            )
            for step, script in zip(steps, scripts, strict=False)
        ]

    try:
        return placed(workspace.plugins.one(Executor, "template").plan(skill, workspace))
    except FaultyPlanError as error:
        raise FaultyPlanError(error.problems, placed(error.steps)) from None


def escape_braces(text: str) -> str:
    """`text` in the default syntax, where it then means itself."""
    return text.replace("{{", "\\{{")


def template_text(pieces: Sequence[Sequence[str]], unfilled: Sequence[str] = ()) -> str:
    """A script in the default syntax. A piece is its text, and for a placeholder an input too."""
    text, literal = [], ""
    for written, name in pieces:
        if name and name not in unfilled:
            text += [escape_braces(literal), f"{{{{{name}}}}}"]
            literal = ""
        else:
            literal += written
    return "".join([*text, escape_braces(literal)])
