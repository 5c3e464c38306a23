"""A template skill's plan, and the `bash` kind of step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from taskp import JSON, FaultyPlanError, Parts, Place, Problem, Skill, Step, Template, Workspace

if TYPE_CHECKING:
    from taskp import Run, StepCall


def plan(skill: Skill, workspace: Workspace) -> list[Step]:
    """One step for each fence that runs."""

    def parse() -> JSON:
        from taskp_template.fences import parse_steps

        return parse_steps(workspace, skill)

    key = f"{skill.syntax} {bool(skill.settings.get('needs'))} {skill.body_line} {skill.body}"
    parsed, problems = workspace.cache.get(f"steps of {skill.ref} at {skill.path}", key, parse)
    path, defaults = str(skill.path), {"timeout_ms": skill.settings.get("timeout")}
    defaults["keep_cwd"] = skill.settings.get("keep_cwd", False)
    steps: list[Step] = []
    for template, line, written in parsed:
        fields = ({} if "manual" in written else defaults) | written
        is_undo = fields.pop("undo", False)
        step = Step(template=Template(*template), place=Place(path, line), **fields)
        if step.kind == "program":
            from taskp import variable_names
            from taskp_template.programs import with_code

            step = with_code(step, variable_names(skill, steps))
        if is_undo and steps:
            owner = steps[-1]
            steps[-1] = replace(owner, undo=replace(step, cwd=step.cwd or owner.cwd))
        elif not is_undo:
            steps.append(step)
    if problems:
        raise FaultyPlanError([Problem.from_json(each) for each in problems], steps)
    return steps


def run_bash(call: StepCall) -> int:
    """Run the step's text. Its arguments become `$1` and so on."""
    return call.shell(call.parts, _arguments(call.run, call.step))


def verify_bash(run: Run, step: Step, parts: Parts) -> None:
    """Refuse a value that the shell would run as code."""
    from taskp import verify_script

    verify_script(run, parts, _arguments(run, step))


def describe_bash(run: Run, step: Step, parts: Parts) -> str:
    """The script with its values quoted in place."""
    from taskp.shell import preview

    if run.skill.arguments == "words" and run.request.arguments and "$" in step.template.text:
        import shlex

        return f"set -- {shlex.join(run.request.arguments)}\n{preview(parts)}"
    return preview(parts)


def review_bash(step: Step, parts: Parts) -> Iterable[Problem]:
    """What may surprise the script's author."""
    from taskp.shell import review

    return review(parts, (step.place or Place("")).down(1))


def _arguments(run: Run, step: Step) -> Sequence[str]:
    own: Sequence[str] = step.data.get("args", ())
    return run.request.arguments if run.skill.arguments == "words" else own
