"""Warnings for fences that look like steps and never run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from taskp import Place, Problem, Skill
from taskp.files import read_text
from taskp_markdown.blocks import STEP_KINDS, blocks


def lint_fences(skill: Skill) -> Iterator[Problem]:
    """The warnings for a template skill or action."""
    yield from _mistagged(skill)
    if skill.action:
        yield from _in_no_action(read_text(skill.path), str(skill.path))


def _mistagged(skill: Skill) -> Iterator[Problem]:
    for block in blocks(skill.body):
        tag, *attributes = block.marker.lower().split() or [""]
        if block.kind != "fence" or block.quoted or block.is_step or "skip" in attributes:
            continue
        if get_close_matches(re.sub(r"\W", "", tag), STEP_KINDS, cutoff=0.75):
            place = Place(str(skill.path), skill.body_line + block.start)
            hint = f"tag a step with one of {', '.join(STEP_KINDS)}, or mark the fence `skip`."
            yield Problem(f'a fence tagged "{tag}" never runs', place, hint, "warning")


@lru_cache(maxsize=1)  # Each action of a file asks in turn.
def _in_no_action(text: str, path: str) -> list[Problem]:
    problems = []
    in_action = False
    for block in blocks(text):
        if block.opens_section:
            in_action = block.text.lower().replace(" ", "").startswith("action:")
        elif block.is_step and not in_action:
            message = "this fence is in no action, so it never runs"
            hint = "an action ends at the next ##: use ### inside it, or mark the fence `skip`."
            problems.append(Problem(message, Place(path, block.start + 1), hint, "warning"))
    return problems
