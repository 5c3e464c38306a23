"""The loop: ask the model, run the tools that it calls, and repeat until it has an answer."""

from __future__ import annotations

import re
from collections.abc import Callable

from taskp import JSON, TaskpError
from taskp.providers import ContextOverflowError, ProviderError
from taskp.tools import ToolResult
from taskp_agent.accumulator import MessageAccumulator
from taskp_agent.client import Client
from taskp_agent.context_window import HINT, ContextWindow
from taskp_agent.conversation import Conversation
from taskp_agent.prompts import user_message
from taskp_agent.step_context import StepContext
from taskp_agent.tool_runner import ToolRunner
from taskp_agent.usage import counted

FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "eos", "eos_token")
CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
FILTERED = ("content_filter", "sensitive", "refusal", "safety")
_UNPARSED_CALL = re.compile(
    r"\A(<tool_call>|<function=|\[TOOL_CALLS]|<\|python_tag\|>)|(</tool_call>|</function>)\Z"
)


class Loop:
    """Continues a conversation, which may be new or restored. `save` is called as it grows."""

    def __init__(
        self,
        step_context: StepContext,
        client: Client,
        tool_runner: ToolRunner,
        conversation: Conversation,
        save: Callable[[], None],
    ) -> None:
        self._step_context, self._client, self._tool_runner = step_context, client, tool_runner
        self._conversation, self._save = conversation, save
        self._window = ContextWindow(step_context.run.workspace, client.model, conversation)
        self._turn = 0

    def abandon_calls(self, why: str) -> None:
        """Give each pending call `why` as its result."""
        for call in self._conversation.pending_calls:
            self._add_result(call, ToolResult(why))

    def answer(self, message: JSON = None) -> str:
        """The model's finished answer. Anything less raises TaskpError.

        Without a user message, a restored conversation continues from where it was.
        """
        conversation = self._conversation
        if not conversation.messages:
            self._step_context.said(conversation.system)
        if message:
            self._add(message)
        self._run_tools()
        if not conversation.unread:
            return self._checked(conversation.data["answer"])
        limit = self._step_context.run.workspace.config["cli.max_agent_steps"]
        while self._turn < limit:
            reply = self._ask()
            self._step_context.said(readable := reply.readable())
            _require_finished(reply)
            conversation.add(reply.message())
            if not conversation.pending_calls:
                conversation.data["answer"] = readable["content"]
                self._save()
                return self._checked(readable["content"])
            self._save()
            self._run_tools()
        raise TaskpError(
            f"the model did not finish within the limit of {limit} steps",
            hint="raise max_agent_steps under [cli] in config.toml.",
        )

    def _ask(self) -> MessageAccumulator:
        self._turn += 1
        conversation, window = self._conversation, self._window
        if window.is_full:
            self._restart()
        while True:
            if conversation.read or self._turn > 1:
                conversation.update_tool_prompts(self._tool_runner.prompts())
            window.require_fit()
            try:
                reply = self._client.complete(conversation, self._turn)
            except ProviderError as error:
                if not self._withdraw_images(error):
                    self._recover_from_overflow(error)
            else:
                window.measured(counted(reply.usage)["input_tokens"])
                return reply

    def _recover_from_overflow(self, error: ProviderError) -> None:
        if not isinstance(error, ContextOverflowError):
            raise error
        if not self._conversation.read:
            error.hint = error.hint or HINT
            raise error
        self._window.overflowed()
        self._restart()

    def _restart(self) -> None:
        def summarize(request: Conversation) -> str:
            reply = self._client.complete(request, self._turn, aside=True)
            _require_finished(reply)
            if not (summary := reply.readable()["content"].strip()):
                raise TaskpError("the context is full, and the model's summary of it is empty")
            return self._step_context.mask(summary)

        self._step_context.run.notify("the context is full: continuing from a summary")
        self._window.restart(summarize)
        self._step_context.said(self._conversation.messages[0])

    def _withdraw_images(self, error: ProviderError) -> bool:
        """If the images from tool calls may have caused the error, tell the model instead."""
        *results, last = self._conversation.unread
        if not (results and isinstance(last["content"], list)):
            return False
        if error.http_status not in (400, 413, 415, 422) and "image" not in error.message.lower():
            return False
        note = {"type": "text", "text": f"[The provider refused the image: {error.message}]"}
        parts = [part if "text" in part else note for part in last["content"]]
        self._conversation.replace_unread([*results, user_message(parts, self._step_context.mask)])
        self._step_context.run.notify(f"{error.message}; continuing without the image", "warning")
        return True

    def _run_tools(self) -> None:
        conversation = self._conversation
        for each in self._tool_runner.run(conversation.pending_calls, conversation.data["calls"]):
            self._add_result(*each)

    def _add_result(self, call: JSON, result: ToolResult) -> None:
        data = self._conversation.data
        if result.images:
            data["images"].append(f"From your call to {call['function']['name']}:")
            data["images"] += [image.to_part() for image in result.images]
        self._add({"role": "tool", "tool_call_id": call["id"], "content": result.text})
        if data["images"] and not self._conversation.pending_calls:
            images, data["images"] = data["images"], []  # A tool message can hold only text.
            self._add(user_message(images, self._step_context.mask))

    def _checked(self, answer: str) -> str:
        if self._conversation.data["tools"] and _UNPARSED_CALL.search(answer.strip()):
            raise TaskpError(
                "the model wrote a tool call as text, so the call did not run",
                hint="turn on the server's tool-call parser, or choose a model that can use tools.",
            )
        # After tool calls the work may be done with nothing to add, unless a later step needs it.
        is_needed = self._step_context.is_captured or not self._conversation.data["calls"]
        if is_needed and not answer.strip():
            raise TaskpError("the model's answer is empty")
        return answer

    def _add(self, message: JSON) -> None:
        self._conversation.add(message)
        self._save()
        self._step_context.said(message)


def _require_finished(reply: MessageAccumulator) -> None:
    reason = str(reply.finish_reason).lower()
    if reason in CUT_OFF:
        raise TaskpError(
            f"the answer was cut off at the model's length limit (finish_reason: {reason})",
            hint="ask for less, or raise max_tokens in the provider's `parameters`.",
        )
    if refusal := reply.readable().get("refusal"):
        raise TaskpError(f"the model refused: {refusal}")
    if reason in FILTERED:
        raise TaskpError(f"the provider filtered the answer (finish_reason: {reason})")
    if reason not in FINISHED:
        raise TaskpError(f"the answer is not finished (finish_reason: {reason})")
