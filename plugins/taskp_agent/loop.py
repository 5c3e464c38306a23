"""The loop: ask the model, run the tools that it calls, and go on until it has an answer."""

from __future__ import annotations

from taskp import JSON, TaskpError
from taskp.providers import ContextOverflowError
from taskp_agent.accumulator import MessageAccumulator
from taskp_agent.client import Client
from taskp_agent.prompts import user_message
from taskp_agent.step_context import StepContext
from taskp_agent.tool_runner import ToolRunner
from taskp_agent.transcript import Transcript
from taskp_agent.usage import counted

FINISHED = ("stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "eos", "eos_token")
CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
FILTERED = ("content_filter", "sensitive", "refusal", "safety")


class Loop:
    """One conversation."""

    def __init__(
        self,
        step_context: StepContext,
        client: Client,
        tool_runner: ToolRunner,
        transcript: Transcript,
        system: str,
    ) -> None:
        self._step_context, self._client, self._tool_runner = step_context, client, tool_runner
        self._transcript, self._system = transcript, system
        self._turn = 0

    def answer(self, message: JSON) -> str:
        """The model's finished answer to a user message. Anything less raises TaskpError."""
        self._add(message)
        limit = self._step_context.run.workspace.config["cli.max_agent_steps"]
        while self._turn < limit:
            reply = self._ask()
            self._add(message := reply.message())
            _require_finished(reply, message)
            if calls := message.get("tool_calls"):
                self._run_tools(calls)
            elif message["content"].strip() or self._turn > 1:
                return str(message["content"])
            else:
                raise TaskpError("the model's answer is empty")
        raise TaskpError(
            f"the model had no answer after the limit of {limit} steps",
            hint="raise max_agent_steps under [cli] in config.toml.",
        )

    def _ask(self) -> MessageAccumulator:
        self._turn += 1
        transcript, tool_runner = self._transcript, self._tool_runner
        text = self._step_context.mask("\n\n".join([self._system, *tool_runner.prompts()]))
        system = {"role": "system", "content": text}
        if self._turn == 1:
            self._step_context.said(system)
        shortened = transcript.make_room()
        while True:
            if shortened:
                self._step_context.run.notify(
                    f"near the context limit: shortened {shortened} messages"
                )
            messages = [system, *transcript.messages]
            try:
                reply = self._client.complete(messages, tool_runner.definitions, self._turn)
            except ContextOverflowError as error:
                if not (shortened := transcript.overflowed()):
                    error.hint = "give it less context, or choose a model that reads more."
                    raise
            else:
                transcript.measured(counted(reply.usage)["input_tokens"])
                return reply

    def _run_tools(self, calls: list[JSON]) -> None:
        pictures: list[JSON] = []
        for call, result in self._tool_runner.run(calls):
            self._add({"role": "tool", "tool_call_id": call["id"], "content": result.text}, True)
            if result.images:
                pictures.append(f"From your call to {call['function']['name']}:")
                pictures += [image.to_part() for image in result.images]
        if pictures:  # A tool message can hold only text.
            self._add(user_message(pictures, self._step_context.mask), True)

    def _add(self, message: JSON, result: bool = False) -> None:
        self._transcript.add(message, result=result)
        self._step_context.said(message)


def _require_finished(reply: MessageAccumulator, message: JSON) -> None:
    reason = str(reply.finish_reason).lower()
    if reason in CUT_OFF:
        raise TaskpError(
            f"the answer was cut off at the model's length limit (finish_reason: {reason})",
            hint="ask for less, or raise max_tokens in the provider's `parameters`.",
        )
    if reason in FILTERED:
        raise TaskpError(f"the provider filtered the answer (finish_reason: {reason})")
    if message.get("refusal"):
        raise TaskpError(f"the model refused: {message['refusal']}")
    if reason not in FINISHED:
        raise TaskpError(f"the answer is not finished (finish_reason: {reason})")
