"""A coding agent as a provider, so that taskp's own loop runs every tool call.

A call that arrives over MCP becomes the model's turn, and the next request brings its result. So
approvals, the sandbox, history and resume are those of any other model. A request that is no such
result starts the program again, with the conversation so far in its prompt.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from taskp import JSON, Run
from taskp.providers import ChatRequest
from taskp.tools import Image, ToolResult
from taskp_agent.context_window import as_record
from taskp_coding_agents.program import Program
from taskp_coding_agents.session import Session
from taskp_coding_agents.tool_server import Call

RECORD_TOKENS = 100_000
PROGRESS = """\
[taskp: you have already worked on this. The record of that follows; the calls in it have run, so \
continue from its end.]

<record>
{}
</record>"""


class _Bridge(ExitStack):
    """What lasts from one request of a step to the next."""

    session: Session | None = None
    waiting: Call | None = None


def stream(
    run: Run, kind: type[Program], command: Sequence[str], model: str | None, request: ChatRequest
) -> Iterator[JSON]:
    """The program's next call or its answer, as one Chat Completions chunk."""
    bridge: _Bridge = request.resources.keep("coding agent", _Bridge)
    roles = [message["role"] for message in request.messages]
    read = max((at + 1 for at, role in enumerate(roles) if role == "assistant"), default=1)
    if bridge.session and bridge.waiting:
        result, *pictures = request.messages[read:]
        text = "\n\n".join([result["content"], *_texts(pictures)])
        bridge.waiting.result.set_result(ToolResult(text, _images(pictures)))
    else:
        if kind.caveat and not bridge.session:
            run.notify(kind.caveat)
        bridge.close()
        bridge.session = bridge.enter_context(Session(kind(), request))
        bridge.session.start(command, model, *_prompt(request.messages[1:]))
    program, bridge.waiting = bridge.session.program, None
    if call := bridge.session.next_call():
        bridge.waiting, remarks, program.remarks = call, program.remarks, []
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"index": 0, "id": f"call_{os.urandom(8).hex()}", "function": function}]
        delta = {"content": "\n\n".join(remarks), "tool_calls": calls}
        yield {"choices": [{"delta": delta, "finish_reason": "tool_calls"}]}
    else:
        choice = {"delta": {"content": program.answer}, "finish_reason": program.finish_reason}
        yield {"choices": [choice], "usage": program.usage}


def _prompt(messages: Sequence[JSON]) -> tuple[str, list[Image]]:
    task, *record = messages
    latest = [record.pop()] if record and record[-1]["role"] == "user" else []
    progress = [PROGRESS.format(as_record(record, RECORD_TOKENS))] if record else []
    return "\n\n".join([*_texts([task]), *progress, *_texts(latest)]), _images([task, *latest])


def _parts(messages: Sequence[JSON]) -> Iterator[JSON]:
    for message in messages:
        content = message["content"]
        yield from [{"text": content}] if isinstance(content, str) else content


def _texts(messages: Sequence[JSON]) -> list[str]:
    return [part["text"] for part in _parts(messages) if "text" in part]


def _images(messages: Sequence[JSON]) -> list[Image]:
    urls = (part["image_url"]["url"] for part in _parts(messages) if "image_url" in part)
    return [Image(*url.removeprefix("data:").split(";base64,")) for url in urls]
