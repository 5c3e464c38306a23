"""Getting one whole answer from a model, through whatever is transient."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator
from dataclasses import replace

from taskp import JSON
from taskp.model_events import TurnStarted
from taskp.providers import (
    AuthenticationError,
    ChatRequest,
    ProviderError,
    Resources,
    TransientError,
)
from taskp_agent.accumulator import MessageAccumulator
from taskp_agent.conversation import Conversation
from taskp_agent.models import Model
from taskp_agent.step_context import StepContext
from taskp_agent.usage import counted, record_usage, usage_line

FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 300
BROKEN_OFF = ("error", "network_error", "abort", "insufficient_system_resource")


class Client:
    """One step's requests to one model."""

    def __init__(self, step_context: StepContext, model: Model, resources: Resources) -> None:
        self._step_context, self.model = step_context, model
        self._usage: Counter[str] = Counter()
        workspace, provider = step_context.run.workspace, model.route.provider
        defaults = provider.options.get("parameters", {})
        self._request = ChatRequest(
            provider=provider.name,
            model=model.name,
            messages=(),
            base_url=provider.base_url,
            api_key=model.route.key(workspace),
            parameters=defaults | model.route.settings.get("parameters", {}),
            options=provider.options,
            idle_seconds=workspace.config["ai.idle_timeout_ms"] / 1000,
            workspace=workspace,
            cancel=step_context.cancel,
            resources=resources,
            secrets=step_context.run.secrets,
        )

    def report_usage(self) -> None:
        """Tell the user what the step has used."""
        if self._usage:
            self._step_context.run.notify(usage_line(str(self.model), self._usage))

    def complete(
        self, conversation: Conversation, turn: int, *, aside: bool = False
    ) -> MessageAccumulator:
        """An answer that came to its end. No tool runs before that, so a retry repeats none.

        An `aside`, such as a summary, is not shown.
        """
        step_context, retries = self._step_context, self._request.workspace.config["ai.max_retries"]
        request = replace(
            self._request,
            messages=[conversation.system, *conversation.messages],
            tools=conversation.data["tools"],
            shared_prefix=conversation.data["shared_prefix"],
        )
        attempt = 0
        while True:
            step_context.check()
            step_context.run.emit(
                TurnStarted(step_context.run, step_context.index, str(self.model), turn)
            )
            try:
                return self._receive(request, aside)
            except ProviderError as error:
                step_context.check()
                pause = _pause(error, attempt) if attempt < retries else None
                explained = self._explain(error, attempt)
                if pause is None:
                    raise explained from None
                step_context.run.notify(
                    f"{explained.message}; trying again in {pause:.1f} s", "warning"
                )
            step_context.cancel.wait(pause)
            attempt += 1

    def _receive(self, request: ChatRequest, aside: bool) -> MessageAccumulator:
        answer, chunks = MessageAccumulator(), self.model.route.provider.stream(request)
        try:
            for chunk in chunks:
                self._step_context.check()
                for text, reasoning in _add(answer, chunk):
                    self._step_context.stream(text, reasoning or aside)
        finally:
            if isinstance(chunks, Generator):
                chunks.close()
            self._step_context.end_stream()
            if answer.usage or answer.finish_reason:
                self._usage.update(counts := counted(answer.usage))
                record_usage(self._step_context.run, counts)
        if answer.finish_reason is None:
            raise TransientError("the stream ended before the answer was finished")
        if answer.finish_reason in BROKEN_OFF:
            raise TransientError(f"the provider broke the answer off ({answer.finish_reason})")
        if answer.lost_its_calls:
            raise TransientError("the model stopped to call a tool, but no call came")
        return answer

    def _explain(self, error: ProviderError, attempt: int) -> ProviderError:
        message = f"{self.model}: {error.message}"
        if isinstance(error, AuthenticationError):
            route = self.model.route
            if variable := route.key_variable(self._request.workspace):
                message = f"{self.model} refused the key in {variable} ({error.message})"
            elif route.provider.key_env:
                error.hint = error.hint or f"set {route.provider.key_env[0]}."
            elif not error.hint:
                table = f"[ai.providers.{route.provider.name}]"
                error.hint = f"name the variable that holds its key as api_key_env in {table}."
        error.message = self._step_context.mask(
            message + (f" (try {attempt + 1})" if attempt else "")
        )
        return error


def _add(answer: MessageAccumulator, chunk: JSON) -> list[tuple[str, bool]]:
    try:
        return list(answer.add(chunk))
    except (AttributeError, KeyError, TypeError):
        message = f"the server sent what is no Chat Completions chunk: {str(chunk)[:200]}"
        raise ProviderError(message, hint="check the provider's api_type.") from None


def _pause(error: ProviderError, attempt: int) -> float | None:
    """How long to wait before the next try, if there is to be one."""
    if not isinstance(error, TransientError):
        return None
    if (asked := error.retry_after) is None:
        # At random, so that runs that failed together do not all come back together.
        spread = 0.5 + os.urandom(1)[0] / 512
        return float(min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS) * spread)
    if asked > LONGEST_RETRY_AFTER_SECONDS:
        error.hint = f"the provider asks to wait {asked / 60:.0f} minutes."
        return None
    return asked
