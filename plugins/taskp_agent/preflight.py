"""An agent step before it runs: how plans show it, and what would keep it from running."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from taskp import Parts, Problem, Skill, Step, TaskpError, ToolSet, Value, Workspace, selected_steps
from taskp_agent.client import require_usable
from taskp_agent.models import model_of
from taskp_agent.prompts import attachments, prompt_text
from taskp_agent.tool_resolution import find_tools, listed_names

if TYPE_CHECKING:
    from taskp import Run


def describe(run: Run, step: Step, parts: Parts) -> str:
    """The model, the tools, the context and the prompt."""
    try:
        model = str(model_of(run))
    except TaskpError as error:
        model = f"({error.message})"
    lines = [f"model: {model}", f"tools: {', '.join(listed_names(run.skill)) or 'none'}"]
    lines += [f"context: {label}" for label, _ in attachments(run)]
    if (schema := run.skill.settings.get("output_schema")) is not None:
        lines.append(f"output_schema: {json.dumps(schema, ensure_ascii=False)}")
    if "until" in step.data:
        lines.append(f"until: {step.data['until']}")
    return "\n".join([*lines, "", prompt_text(run, step, parts)])


def verify(run: Run, step: Step, parts: Parts) -> None:
    """Refuse a run that lacks a tool, a model or a key. A dry run needs neither of the last two."""
    if found := list(problems(run.workspace, run.skill)):
        raise TaskpError.of(found)
    if "until" in step.data:
        from taskp_agent.until import verify_check

        verify_check(run, step)
    if not run.request.dry_run:
        require_usable(run, model_of(run))


def verify_later_steps(run: Run) -> None:
    """Verify a step that waits for a capture too, if it comes whatever the capture contains."""
    for index in sorted(selected_steps(run)):
        step = run.steps[index]
        awaited = [name for name in step.template.names if name not in run.values]
        if step.kind == "agent" and awaited and not step.when and index not in run.results:
            guesses = [dict.fromkeys(awaited, Value(text, text)) for text in ("", "text")]
            comes = False
            with suppress(TaskpError):
                comes = all(run.render(step.template, guess | run.values) for guess in guesses)
            if comes:
                verify(run, step, ())
                return


def problems(workspace: Workspace, skill: Skill, *, thorough: bool = False) -> Iterator[Problem]:
    """What is wrong with the skill's `tools` and `output_schema`."""
    try:
        _, specs = find_tools(workspace, skill)
    except TaskpError as error:
        yield from error.problems
    else:
        yield from _spec_problems(workspace, skill, specs) if thorough else ()
    if schema := skill.settings.get("output_schema"):
        from taskp_agent.structured import schema_fault

        if fault := schema_fault(schema):
            yield Problem(
                f"output_schema is not a valid JSON Schema: {fault}", skill.place("output_schema")
            )


def _spec_problems(
    workspace: Workspace, skill: Skill, specs: Mapping[str, Sequence[str]]
) -> Iterator[Problem]:
    for name, asked in specs.items():
        if check := workspace.plugins.one(ToolSet, name).check:
            for spec in asked:
                try:
                    check(workspace, spec)
                except TaskpError as error:
                    yield Problem(error.message, skill.place("tools"), error.hint)
