"""One call of a skill, as the front end of its run; or of a plugin's tool."""

from __future__ import annotations

import json
from collections import deque
from threading import Lock
from typing import Protocol

from mcp import types

from taskp import (
    JSON,
    Approval,
    Frontend,
    Lineage,
    MissingInputError,
    Question,
    RefusedError,
    Request,
    Result,
    Run,
    Secrets,
    Skill,
    Tail,
    TaskpError,
    Tool,
    as_text,
    events,
    execute,
    model_events,
    prepare,
    start,
)
from taskp.cli import harmless
from taskp.process import Cancel
from taskp.tools import ToolContext, ToolResult, call_tool
from taskp_mcp_server import transcript
from taskp_mcp_server.catalog import ToolCatalog
from taskp_mcp_server.parameters import Parameters

APPROVE, ANSWER = "approve", "answer"


class Caller(Protocol):
    """The client of one call, as the call's threads reach it."""

    cancel: Cancel

    def report(self, done: int, total: int, message: str) -> None:
        """Say how many steps are done, and what is under way."""

    def elicit(self, message: str, name: str, field: JSON) -> JSON:
        """The person's value for a form of one field; False if declined, None if nobody answers."""


class SkillCall(Frontend):
    """Takes inputs from the model, and approvals only from the person."""

    name = "mcp"
    output_limit = 0

    def __init__(self, catalog: ToolCatalog, caller: Caller, skill: Skill, arguments: JSON) -> None:
        self._catalog, self._caller, self._skill, self._arguments = (
            catalog,
            caller,
            skill,
            arguments,
        )
        self._workspace = catalog.workspace
        self._secrets = catalog.hide_passwords(Secrets())
        self._request = Request(skill=skill)
        self._unanswered = False
        self._notices: deque[str] = deque(maxlen=10)
        self._remarks = Tail(transcript.REMARKS_LIMIT)
        self._writing = Lock()

    def run(self) -> types.CallToolResult:
        """Carry out the call."""
        try:
            self._request = Parameters(self._workspace, self._skill).request(self._arguments)
            run = prepare(self._request, self._workspace, self, self._caller.cancel)
        except TaskpError as error:
            return transcript.text_result(self._explain(error), failed=True)
        self._secrets = self._catalog.hide_passwords(run.secrets)
        self._output = transcript.new_excerpt(self._secrets)
        answer = self._answer(start(run))
        # Plugins' state refers back to the run, which would keep its output until a collection.
        run.state.clear()
        return answer

    def ask(self, question: Question) -> str | None:
        if question.gate:
            # Not None, which would let a default of yes stand in for the person.
            if not (agreed := self._confirm(question.message, self._given())):
                outcome = "nobody was there to answer" if agreed is None else "the user declined"
                raise RefusedError(f'stopped at "{question.message}": {outcome}')
            return "true"
        if question.name or question.secret:
            return None
        field: JSON = {"type": "boolean" if question.widget == "toggle" else "string"}
        field |= {"title": "Answer"} | (
            {"enum": list(question.choices)} if question.choices else {}
        )
        answer = self._caller.elicit(self._headed(question.message), ANSWER, field)
        if question.widget == "toggle" and isinstance(answer, bool):
            return json.dumps(answer)
        return answer if isinstance(answer, str) else None

    def approve(self, approval: Approval) -> bool | None:
        # Trust outlasts the call and covers other skills, so a model cannot even prompt for it.
        return None if approval.kind == "trust" else self._confirm(approval.title, approval.detail)

    def show(self, event: events.Event) -> None:
        match event:
            case events.Output(stream="stdout"):
                with self._writing:
                    self._output.add(event.data)
            case events.Output():
                self._remarks.add(event.data)
            case events.Notice(_, text, "warning"):
                self._notices.append(f"warning: {text}")
            case events.Notice(run, text, "hint") if not run.parent:
                self._notices.append(text)
            case events.StepStarted(run, step, attempt):
                again = f" (attempt {attempt})" if attempt > 1 else ""
                self._report(run, f"[{step + 1}/{len(run.steps)}] {run.steps[step].title}{again}")
            case model_events.ToolStarted():
                self._report(event.run, event.summary)

    def _report(self, run: Run, message: str) -> None:
        if run.parent:
            message = f"{run.skill.ref}: {message}"
        while run.parent:
            run = run.parent
        self._caller.report(len(run.results), len(run.steps), self._secrets.mask(message))

    def _confirm(self, title: str, detail: str) -> bool | None:
        field = {"type": "boolean", "title": "Go ahead", "default": False}
        answer = self._caller.elicit(self._headed(f"{title}\n\n{detail}"), APPROVE, field)
        self._unanswered = answer is None
        return None if answer is None else answer is True

    def _headed(self, message: str) -> str:
        return harmless(self._secrets.mask(f"{self._skill.ref}: {message}".rstrip()))

    def _given(self) -> str:
        """What the model chose, so that the person knows what a yes means."""
        values = {n: v for n, v in self._request.inputs.items() if v is not None}
        lines = [f"{name} = {json.dumps(v, ensure_ascii=False)}" for name, v in values.items()]
        if self._request.arguments:
            lines.append(f"arguments = {json.dumps(self._request.arguments, ensure_ascii=False)}")
        return "\n".join(lines)

    def _explain(self, error: TaskpError) -> str:
        """An error, with a hint for a model in place of one that names a flag."""
        hint = None
        if isinstance(error, RefusedError) and self._unanswered:
            hint = (
                "only the user can approve this, and the client did not put the question to them"
                f" (MCP elicitation). They can run `taskp run {self._skill.ref}` in a terminal."
            )
        elif isinstance(error, MissingInputError):
            parameters, env = Parameters(self._workspace, self._skill), self._workspace.env
            hint = " ".join(
                parameters.how_to_supply(spec)
                for spec in self._skill.inputs
                if spec.needs_value
                and not (spec.gate or env.get(spec.env or ""))
                and self._request.inputs.get(spec.name) is None
            )
        return self._secrets.mask(transcript.error_text(error, str(self._workspace.cwd), hint))

    def _answer(self, result: Result) -> types.CallToolResult:
        if result.error:
            log = transcript.end_of(result.log, transcript.FAILURE_LIMIT)
            parts = [log.rstrip("\n"), self._explain(result.error), *self._notices]
            return transcript.text_result("\n".join(filter(None, parts)), failed=True)
        remarks = self._secrets.mask(self._remarks.text())
        heading = "The end of stderr" if self._remarks.truncated else "stderr"
        return transcript.text_result(
            self._output.text() or f"{result.skill} succeeded, with no output.",
            remarks and f"{heading}:\n{remarks}",
            "\n".join(self._notices),
        )


def call_plugin_tool(
    catalog: ToolCatalog, caller: Caller, tool: Tool, arguments: JSON
) -> types.CallToolResult:
    """Call a tool if the approvers let it pass, as they would be asked in an agent's run."""
    workspace = catalog.workspace
    skill = Skill(ref=tool.name, scope=workspace.global_scope, path=workspace.cwd, mode="tool")
    # Approvers judge within a run. This one never starts, so none of the project's hooks do.
    run = Run(
        execute=execute,
        request=Request(skill=skill),
        skill=skill,
        steps=(),
        workspace=workspace,
        frontend=SkillCall(catalog, caller, skill, arguments),
        cancel=caller.cancel,
        lineage=Lineage.from_environment(workspace.env),
    )
    secrets = catalog.hide_passwords(run.secrets)
    detail = "\n".join(f"{name}: {as_text(value)}" for name, value in arguments.items())
    try:
        run.approve(
            Approval("tool", f"the call to {tool.name}", detail, tool.name, arguments, False)
        )
    except RefusedError as error:
        return transcript.tool_result(ToolResult(error.message, failed=True), secrets)
    result = call_tool(tool, arguments, ToolContext(workspace, caller.cancel))
    return transcript.tool_result(result, secrets)
