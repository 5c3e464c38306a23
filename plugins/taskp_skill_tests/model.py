"""The model inside a case: a script, a recording, or the real one by way of the relay."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from taskp import JSON, Provider, TaskpError
from taskp.providers import ChatRequest, ProviderError, TransientError
from taskp_skill_tests.prompts import SCRATCH, difference, is_same, prompt_text, undated
from taskp_skill_tests.relay import ask
from taskp_skill_tests.scratch import Scratch, scratch_of

if TYPE_CHECKING:
    from taskp import Run

_NAME = "model"
_FREE = {"input": 0, "output": 0}
_AGAIN = "`taskp skill test --record` records it again."


def provider_for(run: Run) -> Provider:
    """What answers the run's agent steps. Raises TaskpError if there is no model to record."""
    scratch = scratch_of(run.workspace)
    (script,) = scratch.noted("script")
    wanted, price = run.request.options.get("model") or run.skill.settings.get("model"), None
    if script["record"]:
        try:
            price = ask(scratch, {"model": wanted}, run.cancel)["price"]
        except TaskpError as error:
            scratch.note("faults", "\n".join(filter(None, [error.message, error.hint])))
            raise
    return Provider(
        name="test",
        stream=partial(_stream, scratch, script, wanted),
        default_model=_NAME,
        options={"prices": {_NAME: price or _FREE}},
    )


def _stream(scratch: Scratch, script: JSON, wanted: JSON, request: ChatRequest) -> Iterator[JSON]:
    prompt = prompt_text(request.secrets.mask_json(request.messages), scratch)
    scratch.note("prompts", prompt)
    usage = {"prompt_tokens": 1, "completion_tokens": 1}  # A budget needs to see some.
    try:
        if script["record"]:
            answer = _record(scratch, wanted, request, prompt)
        else:
            answer = _replay(scratch, script["turns"], prompt, request.tools)
    except TransientError:
        raise
    except ProviderError as error:
        if error.http_status is None:  # The agent may recover from a refusal, or else fails.
            scratch.note("faults", "\n".join(filter(None, [error.message, error.hint])))
        raise
    choice = {"delta": answer["message"], "finish_reason": answer["finish_reason"]}
    yield {"choices": [choice], "usage": answer.get("usage", usage)}


def _record(scratch: Scratch, wanted: JSON, request: ChatRequest, prompt: str) -> JSON:
    fields = ("messages", "tools", "shared_prefix", "output_schema")
    asked = {"model": wanted, "request": {name: getattr(request, name) for name in fields}}
    answer = ask(scratch, asked, request.cancel)
    calls = [{"id": c["id"], **c["function"]} for c in answer["message"].get("tool_calls", ())]
    turn = {"text": answer["text"], "calls": calls, "finish_reason": answer["finish_reason"]}
    turn = json.loads(json.dumps(turn).replace(_in_json(scratch), SCRATCH))
    scratch.note("turns", {"prompt": undated(prompt), **turn})
    return answer


def _replay(scratch: Scratch, turns: Sequence[JSON], prompt: str, tools: Sequence[JSON]) -> JSON:
    """Sub-agents and parallel steps ask in any order, so a recorded turn is found by its prompt."""
    for number, turn in enumerate(turns):
        fits = "prompt" not in turn or is_same(turn["prompt"], prompt)
        if fits and scratch.claim(f"turn {number}"):
            turn = json.loads(json.dumps(turn).replace(SCRATCH, _in_json(scratch)))
            for call in () if "prompt" in turn else turn["calls"]:
                if fault := _fault(call, tools):
                    scratch.note("invalid calls", f"turn {number + 1} calls {fault}")
            calls = [
                {"index": at, "id": call["id"], "function": call}
                for at, call in enumerate(turn["calls"])
            ]
            message = {"content": turn["text"], "tool_calls": calls}
            return {"message": message, "finish_reason": turn["finish_reason"]}
    if left := unused(scratch, turns):
        changes = difference(left[0]["prompt"], prompt)
        raise ProviderError(
            f"the prompt has changed since it was recorded:\n{changes}", hint=_AGAIN
        )
    raise ProviderError(
        f"the model was asked for turn {len(turns) + 1}, and the case has {len(turns) or 'none'}",
        hint="list its answers under `model`, or run `taskp skill test --record`.",
    )


def _fault(call: JSON, tools: Sequence[JSON]) -> str | None:
    """A mistake in a written call. Nothing would run, and the case might pass for that reason."""
    offered = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in tools}
    if (schema := offered.get(name := call["name"])) is None:
        return f"{name}, which is not one of its tools ({', '.join(offered) or 'none'})"
    missing = [
        key for key in schema.get("required", ()) if key not in json.loads(call["arguments"])
    ]
    return f"{name} without {', '.join(missing)}" if missing else None


def unused(scratch: Scratch, turns: Sequence[JSON]) -> list[JSON]:
    """The turns that nobody has asked for."""
    return [turn for at, turn in enumerate(turns) if not (scratch.notes / f"turn {at}").exists()]


def scripted_turns(answers: Sequence[JSON]) -> list[JSON]:
    """A case's `model` in the form of a recording, without prompts."""

    def turn(number: int, answer: JSON) -> JSON:
        if isinstance(answer, str):
            return {"text": answer, "calls": [], "finish_reason": "stop"}
        arguments = json.dumps(answer.get("args", {}))
        call = {"id": f"call_{number}", "name": answer["tool"], "arguments": arguments}
        return {"text": "", "calls": [call], "finish_reason": "tool_calls"}

    return [turn(number, answer) for number, answer in enumerate(answers, 1)]


def _in_json(scratch: Scratch) -> str:
    return json.dumps(str(scratch.root))[1:-1]
