"""The `taskp_run` tool."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from taskp import (
    Approval,
    Listing,
    RefusedError,
    Request,
    Run,
    Skill,
    StateKey,
    TaskpError,
    find_skill,
    input_type,
    list_skills,
    match_name,
    runnable,
)
from taskp.process import Cancel
from taskp.tools import ToolContext, ToolResult
from taskp_sandbox.api import confining_options
from taskp_sandbox.policy import owner_of
from taskp_sandbox.sandbox import sandbox_of
from taskp_tools.paging import ROOM, first_lines

_RUNNABLE: StateKey[str] = StateKey()

DEPTH_LIMIT = 3
LISTED_LIMIT = 100


def taskp_run(context: ToolContext, skill: str, set: dict[str, Any] | None = None) -> ToolResult:
    """Run a template-mode skill, and give its output.

    Args:
        skill: Its name, or `name:action`.
        set: The values of its inputs, by name.
    """
    if (run := context.run) is None:
        raise TaskpError("taskp_run works only inside a run")
    lineage = run.descent()
    if len(lineage.skills) > DEPTH_LIMIT:
        raise TaskpError(f"skills cannot be nested more than {DEPTH_LIMIT} deep")
    child = runnable(find_skill(run.workspace, skill, paths=False))
    # One without a mode is broken, and starting it says how.
    if child.mode not in ("template", ""):
        raise TaskpError(f"{child.ref} is in {child.mode} mode; only template mode can be called")
    _refuse_reserved(run, child, set or ())
    if child.scope.kind != "global" and not lineage.accepted:
        # The user named no skill of this project, which may be a stranger's clone.
        title = f"running this project's skill {child.ref}"
        run.approve(Approval("tool", title, str(child.path), "taskp_run", {"skill": skill}))
    request = Request(
        skill=child,
        inputs=set or {},
        options=confining_options(run) if _can_change_code(owner_of(run).skill) else {},
        parent_step=context.step,
        key=f"call:{context.call}",
    )
    try:
        result = run.child(request, workspace=context.workspace, cancel=Cancel(context.cancel))
    except RefusedError as refusal:
        raise _waiting(refusal) from None
    if breach := sandbox_of(run).breach:
        raise breach
    text = run.secrets.mask(result.output if result.ok else result.log)
    if len(text) > ROOM:
        text = f"[Only the end of the output is shown.]\n{text[-ROOM:]}"
    if result.error:
        text = f"{text}\n[{child.ref} failed: {result.error}]".strip()
        failure = ToolResult.of_error(result.error)._replace(text=text)
        return failure._replace(stop=failure.stop and _waiting(failure.stop))
    return ToolResult(text or "[no output]")


def list_runnable(run: Run) -> str:
    """The skills that `taskp_run` can call, for the system prompt."""
    if _RUNNABLE not in run.state:
        lines = (line for listing in list_skills(run.workspace) for line in _lines(run, listing))
        listed = first_lines(lines, LISTED_LIMIT, "Others can be called by name.")
        run.state[_RUNNABLE] = listed and f"Skills that taskp_run can call:\n{listed}"
    return run.state[_RUNNABLE]


def _waiting(error: TaskpError) -> TaskpError:
    if error.hint and re.search(r"--yes(?!-)", error.hint):
        error.hint = (
            "--yes does not reach a skill that a model starts. Resume in a terminal, or name "
            "the step with --yes-to SKILL/STEP."
        )
    return error


def _can_change_code(skill: Skill) -> bool:
    """Whether its model may have edited the code that another skill's steps run."""
    tools = str(skill.settings.get("tools", "bash")).lower()
    return bool(re.search(r"\b(?:bash|write|edit)\b", tools))


def _lines(run: Run, listing: Listing) -> Iterator[str]:
    try:
        leaves = [] if listing.error else list(listing.load(False).leaves())
    except TaskpError:
        return
    accepted = run.skill.scope.kind != "global" or run.lineage.accepted
    for skill in leaves:
        if skill.mode == "template":
            inputs = [
                spec.name + ("" if spec.needs_value else "?")
                for spec in skill.inputs
                if not _is_reserved(run, skill, spec.name)
            ]
            # A project that the user has not accepted gets no words into the system prompt.
            told = accepted or skill.scope.kind == "global"
            summary = " ".join(skill.description.split())[:200] if told else ""
            yield f"- {skill.ref}({', '.join(inputs)}) {summary}".rstrip()


def _is_reserved(run: Run, skill: Skill, name: str) -> bool:
    """Whether the value is for a person to give: a password, or consent to the run."""
    spec = next(spec for spec in skill.inputs if spec.name == name)
    return spec.gate or input_type(run.workspace, spec).secret


def _refuse_reserved(run: Run, skill: Skill, given: Iterable[str]) -> None:
    names = [spec.name for spec in skill.inputs]
    for typed in given:
        name = match_name(typed, names)
        if name is None or _is_reserved(run, skill, name):
            allowed = ", ".join(each for each in names if not _is_reserved(run, skill, each))
            raise TaskpError(
                f'"{typed}" is not an input of {skill.ref} that you can set',
                hint=f"those are: {allowed or 'none'}.",
            )
