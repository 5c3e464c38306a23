"""Mistakes in a step of another language that show before it runs."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence

from taskp import (
    RESERVED,
    VARIABLE_NAME,
    Place,
    Problem,
    Skill,
    Step,
    TaskpError,
    Workspace,
    variable_names,
)
from taskp_languages.steps import find_language, missing_interpreter

_TAG = re.compile(
    rf"(?<!\\)\{{\{{[ \t]*(#if[ \t]+)?({VARIABLE_NAME})(?(1)|[ \t]*[|}}])[^{{}}\n]*\}}+"
)


def program_problems(
    workspace: Workspace,
    skill: Skill,
    steps: Sequence[Step],
    programs: Sequence[Step],
    *,
    thorough: bool,
) -> Iterator[Problem]:
    """An unknown language and pasted values; with `thorough`, a missing interpreter too."""
    names = {*variable_names(skill, steps), *RESERVED}
    for step in programs:
        yield from _pasted_values(step, names)
        try:
            language = find_language(workspace, step)
        except TaskpError as error:
            yield from error.problems
            continue
        path = workspace.env.get("PATH", os.defpath)
        if thorough and (missing := missing_interpreter(language, path)):
            yield Problem(missing, step.place, None, "warning")


def _pasted_values(step: Step, names: Collection[str]) -> Iterator[Problem]:
    for offset, line in enumerate(step.template.text.split("\n"), 1):
        for tag in _TAG.finditer(line):
            if tag[2] in names:
                yield Problem(
                    f"{tag[0]} is not filled in, since no value is pasted into"
                    f" {step.data['language']} code",
                    (step.place or Place("")).down(offset),
                    f'use inputs["{tag[2]}"]. Write \\{{{{ to keep the braces.',
                )
