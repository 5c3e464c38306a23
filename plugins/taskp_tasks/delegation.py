"""`split` and `run`: handing the active task to a model or an installed coding agent."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from taskp import (
    JSON,
    Frontend,
    Request,
    Run,
    Skill,
    TaskpError,
    digest,
    execute,
    prepare,
    require_trust,
    start,
)
from taskp.files import locked_directory, make_private_directory
from taskp.process import Cancel
from taskp_coding_agents import command_variable
from taskp_tasks import BOUND_TASK, display
from taskp_tasks.checklist import one_line
from taskp_tasks.claims import claude_command, command_claims
from taskp_tasks.outcome import Worked, log_run
from taskp_tasks.records import Task
from taskp_tasks.storage import BOM
from taskp_tasks.store import Tasks

MOST_SUBTASKS = 50
READING_TOOLS = ("read", "glob", "grep", "task_done")
WRITING_TOOLS = ("bash", "write", "edit")

_SUBTASKS = {
    "type": "object",
    "properties": {"subtasks": {"type": "array", "items": {"type": "string"}}},
    "required": ["subtasks"],
    "additionalProperties": False,
}
_SPLIT = """\
Break the task below into {count} new subtasks, in the order in which to do them. Each is one \
line that says what to do, without a number or a checkbox, in {language}. The subtasks that it \
already has will stay, so do not repeat them.

<task>
{text}
</task>
"""
_RUN = """\
Complete the task in {path}, and follow its rules. That file is the truth about what is done and \
what is left; any list of your own is only a mirror of it. {how} End with a short report in \
{language}, which says so if anything could not be done.
"""
_IN_ORDER = """\
Do the open subtasks in order, and leave the ticked ones alone. As soon as one is finished, and \
before you begin the next, call task_done with its number. Never tick one that is not \
finished."""


class Split(NamedTuple):
    """A task, and the subtasks that a model added to it."""

    task: Task
    added: Sequence[str]

    def to_json(self) -> dict[str, JSON]:
        """Its form under `--json`."""
        return self.task.to_json() | {"added": list(self.added)}


def split_task(
    tasks: Tasks,
    count: int | None = None,
    *,
    model: str | None = None,
    frontend: Frontend | None = None,
    cancel: Cancel | None = None,
    parent: Run | None = None,
) -> Split:
    """Have a model add subtasks to the active task: `count` of them, or else 3 to 7."""
    task, _ = tasks.progress(), tasks.words
    if count is not None and not 1 <= count <= MOST_SUBTASKS:
        raise TaskpError(_("the count must be from 1 to {most}", most=MOST_SUBTASKS))
    prompt = _SPLIT.format(count=count or "3 to 7", language=_language(tasks), text=_plain(task))
    skill = _skill(tasks, task, "split", prompt, {"tools": [], "output_schema": _SUBTASKS})
    request = Request(skill=skill, options={"model": model} if model else {})
    result = execute(request, tasks.workspace.at(tasks.root), frontend, cancel, parent)
    if result.error:
        raise result.error
    # Other commands may have changed the task while the model was thinking.
    with tasks.open(shared=True) as files:
        taken = {item.text.casefold() for item in files.find(task).subtasks}
    added = []
    for text in map(_subtask_text, json.loads(result.output)["subtasks"]):
        if text and text.casefold() not in taken:
            taken.add(text.casefold())
            added.append(text)
    if not (added := added[: count or MOST_SUBTASKS]):
        raise TaskpError(_("the model proposed no new subtask"))
    return Split(tasks.add(added, seen=task), added)


def run_task(
    tasks: Tasks,
    *,
    worker: str | None = None,
    edit: bool = True,
    dry_run: bool = False,
    yes: bool = False,
    frontend: Frontend | None = None,
    cancel: Cancel | None = None,
    **options: JSON,
) -> Worked:
    """Work through the active task's open subtasks, and log in it how that went.

    `worker` is the value of `--with`. Without `edit`, files can only be read. `options` are run
    options, such as `model`.
    """
    task, _ = tasks.progress(), tasks.words
    workspace, frontend = tasks.workspace.at(tasks.root), frontend or Frontend()
    if task.subtasks and task.percentage == 100:
        return Worked(task, "success", None)
    options |= {"with": worker} if worker else {}
    command = claude_command(tasks.settings)
    is_claude = (worker or workspace.config["ai.with"]) == "claude"
    if is_claude and not dry_run and (claims := command_claims(workspace, tasks.root, command)):
        require_trust(workspace, frontend, claims)
        env = {**workspace.env, command_variable("claude"): command}
        workspace = workspace.with_context(workspace.cwd, env)
    numbered = "\n".join(display.checklist(task))
    how = _IN_ORDER if task.subtasks else "It has no subtasks: do it as a whole."
    prompt = _RUN.format(path=task.path.relative_to(tasks.root), how=how, language=_language(tasks))
    prompt += f"\n<task>\n{_plain(task)}\n</task>\n\n<subtasks>\n{numbered}\n</subtasks>\n"
    tools = [*(WRITING_TOOLS if edit else ()), *READING_TOOLS]
    skill = _skill(tasks, task, "run", prompt, {"tools": tools})
    request = Request(skill=skill, options=options, dry_run=dry_run, yes=yes)
    run = prepare(request, workspace, frontend, cancel)
    run.state[BOUND_TASK] = task
    if dry_run:
        return Worked(task, "planned", start(run))
    turn = workspace.state_directory / "tasks" / digest(str(tasks.root), task.title)
    busy = TaskpError(_("this task is already running"), hint=_("wait for it, or stop it."))
    with locked_directory(make_private_directory(turn), busy, seconds=0):
        began = datetime.now()
        return log_run(run, start(run), began)


def _skill(tasks: Tasks, task: Task, action: str, body: str, agent: Mapping[str, JSON]) -> Skill:
    # The user named none of the project's skills, so its endpoints and hooks still need trust:
    # that is what the global scope says. The space keeps the name apart from a skill `task`.
    return Skill(
        ref=f"task {action}",
        scope=tasks.workspace.global_scope,
        path=task.path,
        mode="agent",
        body=body,
        settings=agent,
    )


def _subtask_text(proposed: str) -> str:
    return re.sub(r"^(?:(?:[-*+]|\d+[.)]|\[[ xX]?\])(?:\s+|$))+", "", one_line(proposed))


def _plain(task: Task) -> str:
    return "\n".join(task.text.removeprefix(BOM).splitlines())


def _language(tasks: Tasks) -> str:
    return "Japanese" if tasks.words.language == "ja" else "the language of the task"
