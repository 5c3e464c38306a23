"""The `agent` kind of step: set a conversation up, and write its answer."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Timer

from taskp import JSON, RefusedError, Run, StepCall, StepTimeoutError, TaskpError, Workspace
from taskp.providers import Resources, hide_variables
from taskp.tools import FatalToolError, ToolContext
from taskp_agent.client import Client, require_usable
from taskp_agent.conversation import Conversation
from taskp_agent.loop import Loop
from taskp_agent.models import model_of
from taskp_agent.prompts import attachments, prompt_text, run_facts, system_prompt, user_message
from taskp_agent.saved import SavedConversation, keep_answer
from taskp_agent.step_context import StepContext
from taskp_agent.tool_resolution import open_tools
from taskp_agent.tool_runner import ToolRunner
from taskp_agent.usage import record_refusals
from taskp_history import resume_message

REFUSALS_SHOWN = 10
INTERRUPTED = (
    "Error: the run was interrupted before this call had a result. It may have run in part or in "
    "full, so check before you repeat it."
)
NOT_APPROVED = "Error: this call was not approved, and did not run. The user's reply follows."


def run_step(call: StepCall) -> int:
    """Have the model follow the step's text. Its answer is the step's stdout."""
    run, model = call.run, model_of(call.run)
    require_usable(run, model)
    hide_variables(run, model.route.provider.key_env)
    step_context, saved = StepContext(call), SavedConversation(call)
    context = ToolContext(_workspace(call), step_context.cancel, run, call.index)
    with Resources() as resources, _time_limit(step_context, call.timeout_ms):
        client = Client(step_context, model, resources)
        tool_runner = ToolRunner(step_context, open_tools(run, resources), context)
        conversation, message = _resumed(step_context, saved) or _new(
            call, step_context, tool_runner
        )
        save = partial(saved.save, conversation)
        loop = Loop(step_context, client, tool_runner, conversation, save)
        if message or saved.state != "waiting":
            loop.abandon_calls(NOT_APPROVED if saved.state == "waiting" else INTERRUPTED)
        try:
            _write_answer(call, step_context, context, loop, message)
            save("over")
        except RefusedError:
            save("waiting")
            raise
        except FatalToolError:
            save("over")
            raise
        finally:
            client.report_usage()
            if tool_runner.refused:
                _report_refusals(run, tool_runner.refused)
    return 0


def _new(
    call: StepCall, step_context: StepContext, tool_runner: ToolRunner
) -> tuple[Conversation, JSON]:
    """An empty conversation, and its first message."""
    run = call.run
    prompt = prompt_text(run, call.step, call.parts)
    context = [item for _, collect in attachments(run) for item in collect()]
    first = user_message([prompt, *context], step_context.mask)
    names = [each["function"]["name"] for each in tool_runner.definitions]
    conversation = Conversation.start(
        step_context.mask(system_prompt(run, names)),
        tool_runner.prompts(),
        step_context.mask(run_facts(run, call.cwd)),
        tool_runner.definitions,
    )
    return conversation, first


def _resumed(
    step_context: StepContext, saved: SavedConversation
) -> tuple[Conversation, JSON] | None:
    """An earlier attempt's conversation, if it is to continue, and the user's reply to it."""
    run = step_context.run
    if saved.state is None:
        return None
    if (text := resume_message(run)) is not None:
        if not text.strip():
            raise TaskpError("the text of --message is empty")
        return saved.restore(), user_message([text], step_context.mask)
    conversation = saved.restore()
    is_midway = conversation.read and (conversation.unread or conversation.pending_calls)
    if not (saved.state == "waiting" or (saved.state == "working" and is_midway)):
        return None
    if not saved.is_current:
        run.notify("the step's text or its values have changed, so the model starts over")
        return None
    return conversation, None


def _write_answer(
    call: StepCall, step_context: StepContext, context: ToolContext, loop: Loop, message: JSON
) -> None:
    schema = call.run.skill.settings.get("output_schema")
    ask = loop.answer if schema is None else partial(_json, loop, step_context, schema)
    answer = ask(message)
    if "until" in call.step.data:
        from taskp_agent.until import checked_answer

        answer = checked_answer(step_context, context, ask, answer)
    if answer := step_context.as_output(answer).strip("\r\n"):
        if schema is not None and not step_context.secret:
            keep_answer(call, json.loads(answer))
        call.write(f"{answer}\n".encode(), markdown=schema is None)


def _report_refusals(run: Run, calls: list[str]) -> None:
    """The model's answer may pass over them, and the run still succeeds."""
    record_refusals(run, calls)
    lines = [f"\n  {call}" for call in calls[:REFUSALS_SHOWN]]
    if len(calls) > REFUSALS_SHOWN:
        lines.append("\n  ...")
    count = "1 call was" if len(calls) == 1 else f"{len(calls)} calls were"
    run.notify(f"{count} not approved, so the work may be unfinished:{''.join(lines)}", "warning")


def _workspace(call: StepCall) -> Workspace:
    """The run's workspace with its exports, at the step's `cwd=`, where no other config counts."""
    workspace = call.run.workspace
    if call.cwd == workspace.cwd and not call.run.exports:
        return workspace
    env = {**workspace.env, **call.run.exports}
    return workspace.with_context(call.cwd, {k: v for k, v in env.items() if v is not None})


def _json(loop: Loop, step_context: StepContext, schema: JSON, first: JSON) -> str:
    from taskp_agent.structured import checked_json

    def ask(message: JSON) -> str:
        # Checked as it will be written: a masked number is not JSON.
        return checked_json(step_context.as_output(loop.answer(message)), schema)

    try:
        return ask(first)
    except ValueError as fault:
        again = (
            f"That answer does not match the JSON Schema: {fault}\nSend only the corrected JSON."
        )
    try:
        return ask({"role": "user", "content": again})
    except ValueError as fault:
        raise TaskpError(f"the answer did not match output_schema, twice: {fault}") from None


@contextmanager
def _time_limit(step_context: StepContext, timeout_ms: int | None) -> Iterator[None]:
    timer = Timer((timeout_ms or 0) / 1000, step_context.cancel.set)
    if timeout_ms:
        timer.start()
    try:
        yield
    except TaskpError:
        if step_context.cancel.is_set and not step_context.run.cancel.is_set:
            raise StepTimeoutError(f"timed out after {timeout_ms} ms") from None
        raise
    finally:
        timer.cancel()
