"""What `taskp check` says of a skill's needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from taskp import (
    Problem,
    Skill,
    TaskpError,
    Workspace,
    did_you_mean,
    match_name,
    parse_input,
    plan_skill,
)
from taskp_needs.entries import Entry, Finder, entries

_EXPORT = r"(?m)^[^#\n]*?\b(?:export\s|(?:declare|typeset)\s+-\w*x|set\s+-\w*a)"


def graph_problems(workspace: Workspace, skill: Skill) -> Iterator[Problem]:
    """Missing skills and cycles at any depth, and what is wrong with the skill's own entries."""
    finder = Finder(workspace, running=False)
    seen: set[tuple[Path, str]] = set()

    def visit(chain: Sequence[Skill]) -> Iterator[Problem]:
        for entry in entries(chain[-1]):
            try:
                need = finder.find(chain, entry)
                if len(chain) == 1:
                    yield from _entry_problems(workspace, skill, entry, need)
            except TaskpError as error:
                yield from (problem for problem in error.problems if problem.severity == "error")
                continue
            if (need.path, need.ref) not in seen:
                seen.add((need.path, need.ref))
                yield from visit([*chain, need])

    return visit([skill])


def _entry_problems(
    workspace: Workspace, skill: Skill, entry: Entry, need: Skill
) -> Iterator[Problem]:
    place, specs = skill.place(entry.key), {spec.name: spec for spec in need.inputs}
    steps = plan_skill(workspace, need)
    for typed, text in entry.values.items():
        if (name := match_name(typed, specs)) is None:
            yield Problem(f'{need.ref} has no input "{typed}"', place, did_you_mean(typed, specs))
        elif "{" not in text and (specs[name].choices or specs[name].validate):
            try:
                parse_input(workspace, specs[name], text)
            except TaskpError as error:
                yield Problem(f"{need.ref}: {error.message}", place, error.hint)
    is_skippable = need.settings.get("sources") or need.settings.get("outputs")
    if is_skippable and any(re.search(_EXPORT, step.template.text) for step in steps):
        message = f"{need.ref} exports variables, so as a need it is never skipped as up to date"
        hint = "move the exports to a skill without `sources` and `outputs`."
        yield Problem(message, place, hint, "warning")
