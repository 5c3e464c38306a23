"""The recorded turns of a case's model: getting them from the real one, and their files."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TypedDict

import msgspec

from taskp import JSON, Frontend, Lineage, Place, Request, Run, TaskpError, Workspace, execute
from taskp.files import read_text, write_atomically
from taskp.process import Cancel
from taskp_skill_tests.cases import Case

VERSION = 1
_SIZE_LIMIT = 50_000_000


class _Call(TypedDict):
    id: str
    name: str
    arguments: str


class _Turn(TypedDict):
    prompt: list[str]
    text: str
    calls: list[_Call]
    finish_reason: str


class _Recording(TypedDict):
    version: int
    attempts: list[list[_Turn]]


def read_recording(case: Case) -> list[JSON]:
    """The recorded turns of each attempt; none if there is no file. Raises TaskpError."""
    if not (path := case.recording).exists():
        return []
    try:
        recording = msgspec.json.decode(read_text(path, limit=_SIZE_LIMIT), type=_Recording)
        if recording["version"] == VERSION:
            return list(recording["attempts"])
        reason = f"its version is {recording['version']}"
    except msgspec.DecodeError as error:
        reason = str(error)
    hint = "`taskp skill test --record` records it again."
    raise TaskpError(f"cannot use the recording: {reason}", place=Place(str(path)), hint=hint)


def write_recording(case: Case, attempts: JSON) -> bool:
    """Save the masked turns of each attempt. With none, delete the file and return False."""
    if not any(attempts):
        case.recording.unlink(missing_ok=True)
        return False
    text = json.dumps({"version": VERSION, "attempts": attempts}, indent=1, ensure_ascii=False)
    case.recording.parent.mkdir(exist_ok=True)
    write_atomically(case.recording, f"{text}\n".encode(errors="backslashreplace"))
    return True


def ask_real_model(workspace: Workspace, case: Case, question: JSON, cancel: Cancel) -> JSON:
    """Answer a question from the relay with the user's own config and keys."""
    from taskp.providers import Resources, TransientError
    from taskp_agent.accumulator import MessageAccumulator
    from taskp_agent.client import empty_request, require_usable
    from taskp_agent.models import default_model, find_model

    wanted = question["model"]
    model = find_model(workspace, wanted) if wanted else default_model(workspace)
    run = Run(
        request=Request(skill=case.skill),
        skill=case.skill,
        steps=(),
        workspace=workspace,
        frontend=Frontend(),
        cancel=cancel,
        lineage=Lineage(),
        execute=execute,
    )
    require_usable(run, model)
    if "request" not in question:
        return {"price": model.price(workspace)}
    answer = MessageAccumulator()
    with Resources() as resources:
        request = replace(empty_request(run, model, cancel, resources), **question["request"])
        run.secrets.add(request.api_key or "")
        try:
            for chunk in model.route.provider.stream(request):
                list(answer.add(chunk))
        except TaskpError as error:
            error.args = (run.secrets.mask(f"{model}: {error.message}"),)
            raise
    if answer.finish_reason is None:
        raise TransientError("the stream ended before the answer was finished")
    return run.secrets.mask_json(
        {
            "message": answer.message(),
            "text": answer.readable()["content"],
            "finish_reason": answer.finish_reason,
            "usage": answer.usage,
        }
    )
