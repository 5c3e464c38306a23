"""A skill's steps, and all that can be known to be wrong before any value is."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from taskp.errors import ExitCode, Place, Problem, TaskpError
from taskp.plugin.types import Executor, InputType, StepKind
from taskp.skills.inputs import input_type, parse_input
from taskp.skills.model import Input, Skill
from taskp.skills.plan import FaultyPlanError, Step
from taskp.skills.template import RESERVED, compile_text
from taskp.slots import input_variable

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace


def plan_skill(workspace: Workspace, skill: Skill, *, warn: bool = False) -> Sequence[Step]:
    """The steps of a skill or action. Raises TaskpError with every error in it.

    With `warn`, the user is given the warnings that are marked `at_run`.
    """
    steps, problems = inspect_skill(workspace, skill)
    if any(problem.severity == "error" for problem in problems):
        raise TaskpError.of(problems)
    for problem in problems:
        if warn and problem.at_run:
            workspace.warn(f"{str(problem).removeprefix(f'{workspace.cwd}/')}; {problem.hint}")
    return steps


def skill_problems(workspace: Workspace, skill: Skill, *, thorough: bool = False) -> list[Problem]:
    """Every problem of a skill and its actions, once each, in the order of the file."""
    found = list(skill.problems)
    for leaf in skill.leaves():
        found += inspect_skill(workspace, leaf, thorough=thorough)[1]
    return sorted(dict.fromkeys(found), key=lambda problem: problem.place or Place(""))


def inspect_skill(
    workspace: Workspace, skill: Skill, *, thorough: bool = False
) -> tuple[Sequence[Step], list[Problem]]:
    """The steps of one skill or action, as far as they can be made, and its problems."""
    problems = list(skill.problems)
    steps: Sequence[Step] = ()
    plugins = workspace.plugins
    try:
        problems += _input_problems(workspace, skill)
        if skill.mode:
            executor = plugins.one(Executor, skill.mode, place=skill.place("mode"))
            try:
                steps = executor.plan(skill, workspace)
            except FaultyPlanError as error:
                steps = error.steps
                problems += error.problems
        if any(step.parallel for step in steps):
            from taskp.skills.parallel import parallel_problems, with_lanes

            problems += parallel_problems(steps, thorough)
            steps = with_lanes(steps)
        problems += _step_problems(workspace, skill, steps)
        problems += _gate_problems(skill, steps)
        problems += plugins.gather(
            "taskp_check_skill", workspace=workspace, skill=skill, steps=steps, thorough=thorough
        )
        if thorough:
            problems += _input_warnings(workspace, skill)
            problems += _reviews(workspace, skill, steps)
    except TaskpError as error:
        problems += [p._replace(place=p.place or skill.place()) for p in error.problems]
    return steps, list(dict.fromkeys(problems))


def variable_names(skill: Skill, steps: Sequence[Step]) -> list[str]:
    """The skill's inputs and captures."""
    return [spec.name for spec in skill.inputs] + [s.capture for s in steps if s.capture]


def with_undo(steps: Sequence[Step]) -> list[Step]:
    """Everything that a plan may run: each step, followed by its undo if it has one."""
    return [each for step in steps for each in (step, step.undo) if each]


def starts_runs(workspace: Workspace, steps: Sequence[Step]) -> bool:
    """Whether any of the steps may start other runs, and so hand options on."""
    kinds = {step.kind for step in with_undo(steps)}
    return any(workspace.plugins.one(StepKind, kind).starts_runs for kind in kinds)


def _input_problems(workspace: Workspace, skill: Skill) -> Iterator[Problem]:
    earlier: list[str] = []
    for spec in skill.inputs:
        place = Place(str(skill.path), spec.line)
        if spec.name in earlier or spec.name in RESERVED:
            why = "is declared twice" if spec.name in earlier else "has a reserved name"
            yield Problem(f'the input "{spec.name}" {why}', place)
        try:
            for text in spec.message, spec.default_command, spec.choices_command:
                if "{" in text:
                    yield from compile_text(workspace, skill, text, spec.line).unknown_names(
                        earlier
                    )
        except TaskpError as error:
            yield from error.problems
        try:
            _check_input(workspace, spec, input_type(workspace, spec))
        except TaskpError as error:
            yield Problem(error.message, error.place or place, error.hint)
        earlier.append(spec.name)


def _input_warnings(workspace: Workspace, skill: Skill) -> Iterator[Problem]:
    carried: dict[str, str] = {}
    for spec in skill.inputs:
        kind = workspace.plugins.find(InputType, spec.type)
        place = Place(str(skill.path), spec.line)
        variable = input_variable(spec.name)
        if (first := carried.setdefault(variable, spec.name)) != spec.name:
            message = f"{first} and {spec.name} share the variable {variable}"
            yield Problem(message, place, "rename one of them.", "warning")
        if skill.syntax and re.search(r"\{\{\s*\w+\s*\}\}", spec.default or ""):
            hint = "compute it: `default: {run: echo ...}`."
            yield Problem(
                "a default takes no variables, so the braces stay", place, hint, "warning"
            )
        if kind and kind.secret and spec.positional:
            message = "other users can see a password on the command line"
            yield Problem(message, place, "use `env`, not `positional`.", "warning")
        if kind and kind.secret and spec.default:
            yield Problem("a password's default is not secret", place, "use `env`.", "warning")


def _gate_problems(skill: Skill, steps: Sequence[Step]) -> Iterator[Problem]:
    for spec in skill.inputs:
        place = Place(str(skill.path), spec.line)
        if spec.gate and spec.type != "confirm":
            yield Problem(f'only a confirm can be a gate, and "{spec.name}" is not one', place)
        elif spec.gate is None and skill.body and steps:
            variable = re.compile(rf"\b{input_variable(spec.name)}\b")
            if not any(
                spec.name in step.template.names
                or variable.search(f"{step.template.text} {step.data}")
                for step in with_undo(steps)
            ):
                message = f'no step reads the confirm "{spec.name}", so No would have no effect'
                hint = "add `gate: true` to stop the run on No, or `gate: false` to continue."
                yield Problem(message, place, hint)


def _check_input(workspace: Workspace, spec: Input, kind: InputType) -> None:
    if kind.widget == "choice" and not (spec.choices or spec.choices_command or kind.choices):
        raise TaskpError(f'the input "{spec.name}" has no choices', hint="add `choices: [a, b]`.")
    try:
        re.compile(spec.validate or "")
    except re.error as error:
        raise TaskpError(
            f'invalid regular expression in `validate` of "{spec.name}": {error}'
        ) from None
    # Choices that are looked up, and paths, differ from place to place: the run judges those.
    if spec.default and not kind.choices and kind.widget != "path":
        try:
            parse_input(workspace, spec, spec.default)
        except TaskpError as error:
            raise TaskpError(f"invalid default: {error}", hint=error.hint) from None


def _step_problems(workspace: Workspace, skill: Skill, steps: Sequence[Step]) -> Iterator[Problem]:
    everything = set(variable_names(skill, steps))
    inputs = {spec.name for spec in skill.inputs}
    known = set(inputs)
    ids: set[str] = set()
    for step in steps:
        yield from _name_problems(step, everything, known)
        if step.capture in inputs or step.capture in RESERVED:
            yield Problem(f'the capture "{step.capture}" has the name of an input', step.place)
        if step.id in ids:
            yield Problem(f'two steps have the id "{step.id}"', step.place)
        known.update([step.capture] if step.capture else [])
        ids.update([step.id] if step.id else [])
        if step.undo:
            yield from _name_problems(step.undo, everything, known)
    for name, step in {step.kind: step for step in reversed(with_undo(steps))}.items():
        workspace.plugins.one(StepKind, name, place=step.place, code=ExitCode.INVALID)


def _name_problems(step: Step, everything: set[str], known: set[str]) -> Iterator[Problem]:
    yield from step.template.unknown_names(everything)
    for name, line in step.template.names.items():
        if name in everything and name not in known:
            message = f'"{name}" is used before the step that captures it'
            yield Problem(message, Place(step.template.path, line))


def _reviews(workspace: Workspace, skill: Skill, steps: Sequence[Step]) -> Iterator[Problem]:
    secret = {step.capture for step in steps if step.secret and step.capture} | {
        spec.name
        for spec in skill.inputs
        if (kind := workspace.plugins.find(InputType, spec.type)) and kind.secret
    }
    for step in with_undo(steps):
        if review := workspace.plugins.one(StepKind, step.kind).review:
            for parts in step.template.samples(workspace, secret):
                yield from review(step, parts)
