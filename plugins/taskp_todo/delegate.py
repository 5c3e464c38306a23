"""The `delegate` tool: items of TODO.md, each done by an agent of its own."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from taskp import MASK, ChildFrontend, Request, Run, Skill, TaskpError, prepare, start
from taskp.process import Cancel
from taskp.tools import RESULT_LIMIT, ToolContext, ToolResult
from taskp_agent.tool_resolution import listed_names
from taskp_tasks.checklist import one_line
from taskp_todo.plan import MARK, editing, meant_items

SIDE_BY_SIDE = 4
MOST_ITEMS = 16
MARKED_CHARACTERS = 200
INHERITED_SETTINGS = ("model", "history")
_PARENT_ONLY = ("delegate", "todo")
_PROMPT = """\
Another agent has handed you one item of its plan. Do that item and nothing else; other agents \
may be working in parallel. Then report what you did or found, beginning with a one-line summary, \
or say plainly why you could not.

Plan: {heading}
Item: {text}

{instructions}"""


class _Job(NamedTuple):
    number: int
    label: str
    prompt: str


def delegate(
    context: ToolContext, items: list[int], instructions: str = "", tools: list[str] | None = None
) -> ToolResult:
    """Give open items of TODO.md to sub-agents, one each, in parallel, and wait for their reports.

    Each item is marked with its result but stays open: read the report, and tick it if it is done.

    Args:
        items: The items' #numbers.
        instructions: All else that they need to know. They see none of this conversation.
        tools: The ones of your tools that they get. By default all, but for todo and delegate.
    """
    if (run := context.run) is None:
        raise TaskpError("delegate works only inside a run")
    if len(items) > MOST_ITEMS:
        raise TaskpError(f"at most {MOST_ITEMS} items can be delegated in one call")
    granted = _granted(run, tools)
    jobs = []
    with editing(context) as checklist:
        chosen, outline = meant_items(context, checklist, items), checklist.outline
        for number, item in zip(dict.fromkeys(items), chosen, strict=True):
            if item.done:
                raise TaskpError(f"item {number} is ticked already")
            heading, text = outline.heading_of(item), re.sub(MARK, "", item.text)
            prompt = _PROMPT.format(heading=heading, text=text, instructions=instructions)
            jobs.append(_Job(number, f"sub-agent {os.urandom(3).hex()}", prompt))
            checklist.annotate(item, f"(spawned: {jobs[-1].label})", replacing=MARK)
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        reports = list(pool.map(lambda job: _carry_out(context, run, job, granted), jobs))
    if waiting := next((report for report in reports if report.stop), None):
        return waiting
    room = RESULT_LIMIT // len(jobs) - 100
    texts = [
        f"Item {job.number} {'failed' if report.failed else 'reports'}:\n{_cut(report.text, room)}"
        for job, report in zip(jobs, reports, strict=True)
    ]
    return ToolResult("\n\n".join(texts), failed=all(report.failed for report in reports))


def _granted(run: Run, asked: Sequence[str] | None) -> list[str]:
    own = [name for name in listed_names(run.skill) if name.lower() not in _PARENT_ONLY]
    if asked is None:
        return own
    by_lower = {name.lower(): name for name in own}
    if beyond := [name for name in asked if name.lower() not in by_lower]:
        hint = f"you can pass on: {', '.join(own) or 'none'}."
        raise TaskpError(f'a sub-agent cannot have the tool "{beyond[0]}"', hint=hint)
    return [by_lower[name.lower()] for name in asked]


def _carry_out(context: ToolContext, run: Run, job: _Job, tools: list[str]) -> ToolResult:
    parent = run.skill
    settings = {key: parent.settings[key] for key in INHERITED_SETTINGS if key in parent.settings}
    skill = Skill(
        ref=f"{parent.ref}:item-{job.number}",
        scope=parent.scope,
        path=parent.path,
        mode="agent",
        body=job.prompt,
        settings=settings | {"tools": tools},
    )
    is_secret = context.step is not None and run.steps[context.step].secret
    key, frontend = f"call:{context.call}:{job.number}", ChildFrontend(run.frontend)
    request = Request(skill=skill, yes=run.request.yes, parent_step=context.step, key=key)
    try:
        child = prepare(request, context.workspace, frontend, Cancel(context.cancel), run)
        # Its instructions may name the variables in which the parent's commands have the inputs.
        env = run.environment(context.step)
        child.exports = {name: env[name] for name in env if name.startswith("TASKP_INPUT_")}
        result = start(child)
        error, text = result.error, result.output.strip()
    except TaskpError as refusal:
        error, text = refusal, ""
    report = ToolResult.of_error(error) if error else ToolResult()
    report = report._replace(text=run.secrets.mask(error.message if error else text))
    try:
        _mark(context, job, report._replace(text=MASK) if is_secret else report)
    except TaskpError as fault:
        # The work is done, so its report must still get through.
        run.notify(f"item {job.number} was not marked: {fault.message}", "warning")
    return report


def _mark(context: ToolContext, job: _Job, report: ToolResult) -> None:
    summary = _cut(one_line(report.text), MARKED_CHARACTERS)
    # Round brackets end a mark, and `<` could open a comment that hides the items below.
    summary = summary.translate(str.maketrans("()<", "[]‹")) or "no report"
    spawned = f"(spawned: {job.label})"
    with editing(context) as checklist:
        for item in [item for item in checklist.outline.items if spawned in item.text]:
            mark = f"({'failed' if report.failed else 'result'}: {summary})"
            checklist.annotate(item, mark, replacing=re.escape(f" {spawned}"))


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}…"
