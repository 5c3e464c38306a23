"""One call, as the front end of its run."""

from __future__ import annotations

import json
from collections import deque
from functools import partial
from threading import Lock

from mcp import types

from taskp import (
    JSON,
    Approval,
    Frontend,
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
    Workspace,
    events,
    model_events,
    prepare,
    start,
)
from taskp.cli import harmless
from taskp_mcp_server import transcript
from taskp_mcp_server.call import Call
from taskp_mcp_server.catalog import ToolCatalog
from taskp_mcp_server.names import CANCEL, RESUME, WAIT
from taskp_mcp_server.parameters import Parameters, output_schema
from taskp_mcp_server.run_tools import resume_request
from taskp_mcp_server.tool_step import TOOL_CALL, ToolCall, tool_skill

APPROVE, ANSWER = "approve", "answer"
# Headless clients decline every form without showing it, so a refusal may not be the user's.
_ONLY_THE_USER = "only the user can approve this, and the client may not have asked them."


class SkillCall(Frontend):
    """Takes inputs from the model, and approvals only from the person."""

    name = "mcp"
    output_limit = 0

    def __init__(self, catalog: ToolCatalog, call: Call) -> None:
        self._catalog, self._caller = catalog, call
        self._workspace = catalog.workspace
        self._secrets = catalog.hide_passwords(Secrets())
        self._request = Request(skill="")
        self._ref = ""
        self._activity = "starting"
        self._notices: deque[str] = deque(maxlen=10)
        self._remarks = Tail(transcript.REMARKS_LIMIT)
        self._writing = Lock()

    def run_skill(self, skill: Skill, arguments: JSON) -> types.CallToolResult:
        """Run a skill with a model's arguments."""
        try:
            request = Parameters(self._workspace, skill).request(arguments)
            run = self._prepare(request, self._workspace)
        except TaskpError as error:
            hint = self._missing_inputs(skill) if isinstance(error, MissingInputError) else None
            if _waits_for_user(error):
                hint = f"{_ONLY_THE_USER} They can run `taskp run {skill.ref}` in a terminal."
            return transcript.text_result(self._explain(error, hint), failed=True)
        return self._start(run)

    def run_tool(self, tool: Tool, arguments: JSON) -> types.CallToolResult:
        """Call a plugin's tool, as a run of one step."""
        run = self._prepare(Request(skill=tool_skill(self._workspace, tool)), self._workspace)
        run.state[TOOL_CALL] = served = ToolCall(tool, arguments)
        answer = self._start(run)
        if served.result and (answer.is_error or False) == served.result.failed:
            return transcript.naming(run.id, transcript.tool_result(served.result, self._secrets))
        return answer

    def resume(self, run_id: str) -> types.CallToolResult:
        """Continue a run. Resume's questions go to the person."""
        self._ref = run_id
        try:
            with resume_request(self._catalog, run_id, self) as (request, workspace):
                return self._start(self._prepare(request, workspace))
        except TaskpError as error:
            waits = _waits_for_user(error) or isinstance(error, MissingInputError)
            hint = f"{_ONLY_THE_USER} They can run `taskp resume {run_id}` in a terminal."
            return transcript.text_result(
                self._explain(error, hint if waits else None), failed=True
            )

    def approve(self, approval: Approval) -> bool | None:
        # Trust outlasts the call and covers other skills, so a model cannot even prompt for it.
        if approval.kind == "trust":
            return None
        detail = "\n\n".join(filter(None, [approval.prose.strip(), approval.detail]))
        return self._confirm(approval.question, detail)

    def ask(self, question: Question) -> str | None:
        if question.gate:
            # Not None, which would let a default of yes stand in for the person.
            if not (agreed := self._confirm(question.message, self._given())):
                outcome = "there was no answer" if agreed is None else "the user declined"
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
        self._activity = self._secrets.mask(message)
        self._caller.report(len(run.results), len(run.steps), self._activity)

    def _headed(self, message: str) -> str:
        return harmless(self._secrets.mask(f"{self._ref}: {message}".rstrip()))

    def _given(self) -> str:
        """What the model chose, so that the person knows what a yes means."""
        values = {n: v for n, v in self._request.inputs.items() if v is not None}
        lines = [f"{name} = {json.dumps(v, ensure_ascii=False)}" for name, v in values.items()]
        if self._request.arguments:
            lines.append(f"arguments = {json.dumps(self._request.arguments, ensure_ascii=False)}")
        return "\n".join(lines)

    def _confirm(self, title: str, detail: str) -> bool | None:
        # Ticked already, so that Accept means yes. Codex may accept a form with no field unasked.
        field = {"type": "boolean", "title": "Go ahead", "default": True}
        answer = self._caller.elicit(self._headed(f"{title}\n\n{detail}"), APPROVE, field)
        return None if answer is None else answer is True

    def _prepare(self, request: Request, workspace: Workspace) -> Run:
        assert isinstance(request.skill, Skill)
        self._request, self._ref = request, request.skill.ref
        return prepare(request, workspace, self, self._caller.cancel)

    def _start(self, run: Run) -> types.CallToolResult:
        self._secrets = self._catalog.hide_passwords(run.secrets)
        self._output = transcript.new_excerpt(self._secrets)
        self._caller.started(run.id, partial(self._unfinished, run.id))
        answer = self._answer(run, start(run))
        # Plugins' state refers back to the run, which would keep its output until a collection.
        run.state.clear()
        return transcript.naming(run.id, answer)

    def _unfinished(self, run_id: str) -> types.CallToolResult:
        with self._writing:
            output = self._output.so_far()
        status = (
            f"NOT FINISHED: {self._ref} is still running, at {self._activity}\n"
            f'Do not start it again. Call {WAIT} with run_id "{run_id}" for its result,'
            f" or {CANCEL} to stop it."
        )
        so_far = output and f"Output so far:\n{output}"
        result = transcript.text_result(status, so_far, self._stderr(), failed=True)
        return transcript.naming(run_id, result)

    def _answer(self, run: Run, result: Result) -> types.CallToolResult:
        if error := result.error:
            resumable = _can_resume(run)
            command = f"taskp resume {run.id}" if resumable else f"taskp run {run.skill.ref}"
            hint = f"{_ONLY_THE_USER} They can run `{command}` in a terminal."
            onward = f'{RESUME} with run_id "{run.id}" continues it once the cause is fixed.'
            parts = [
                transcript.end_of(result.log, transcript.FAILURE_LIMIT).rstrip("\n"),
                self._explain(error, hint if result.status == "stopped" else None),
                *self._notices,
                onward if resumable and result.status != "stopped" else "",
            ]
            return transcript.text_result("\n".join(filter(None, parts)), failed=True)
        skipped = run.skipped and f"{result.skill} was skipped, so no step ran: {run.skipped}."
        answer = transcript.text_result(
            self._output.text() or skipped or f"{result.skill} succeeded, with no output.",
            self._output.text() and (skipped or ""),
            self._stderr(),
            "\n".join(self._notices),
        )
        if output_schema(run.skill):
            data = self._secrets.mask_json(result.extra.get("answer"))
            answer.structured_content = transcript.sendable(data)
        return answer

    def _stderr(self) -> str:
        remarks = self._secrets.mask(self._remarks.text())
        heading = "The end of stderr" if self._remarks.truncated else "stderr"
        return remarks and f"{heading}:\n{remarks}"

    def _missing_inputs(self, skill: Skill) -> str:
        parameters, env = Parameters(self._workspace, skill), self._workspace.env
        return " ".join(
            parameters.how_to_supply(spec)
            for spec in skill.inputs
            if spec.needs_value
            and not (spec.gate or env.get(spec.env or ""))
            and self._request.inputs.get(spec.name) is None
        )

    def _explain(self, error: TaskpError, hint: str | None) -> str:
        """An error, with a hint for a model in place of one that names a flag."""
        return self._secrets.mask(transcript.error_text(error, str(self._workspace.cwd), hint))


def _waits_for_user(error: TaskpError) -> bool:
    return isinstance(error, RefusedError) and error.status == "stopped"


def _can_resume(run: Run) -> bool:
    if not run.workspace.plugins.is_active("history"):
        return False
    from taskp_history import can_resume

    return can_resume(run)
