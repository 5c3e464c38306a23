"""The input types `git-branch` and `git-tag`."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import InputType, Place, Problem, Skill, hookimpl, lazy

TYPES = ("git-branch", "git-tag")


@hookimpl
def taskp_input_types() -> Iterator[InputType]:
    for name in TYPES:
        yield InputType(
            name=name,
            parse=lazy("taskp_git_inputs.refs:parse"),
            choices=lazy("taskp_git_inputs.refs:choices"),
        )


@hookimpl
def taskp_check_skill(skill: Skill) -> Iterator[Problem]:
    for spec in skill.inputs:
        if spec.type in TYPES and spec.options:
            from taskp_git_inputs.options import read_options

            for fault in read_options(spec)[1]:
                yield Problem(fault.message, Place(str(skill.path), spec.line), fault.hint)
