"""Getting one whole answer from a model: retries, usage and budgets."""

from __future__ import annotations

import os
from collections.abc import Generator
from dataclasses import replace

from taskp import JSON, ExitCode, Run, TaskpError, describe_error
from taskp.model_events import TurnStarted
from taskp.process import Cancel
from taskp.providers import (
    AuthenticationError,
    ChatRequest,
    ProviderError,
    Resources,
    TransientError,
)
from taskp_agent import budget, provider_settings
from taskp_agent.accumulator import MessageAccumulator
from taskp_agent.conversation import Conversation
from taskp_agent.models import Model
from taskp_agent.step_context import StepContext
from taskp_agent.usage import added, counted, record_usage, usage_line

FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 300
BROKEN_OFF = ("error", "network_error", "abort", "insufficient_system_resource")


def require_usable(run: Run, model: Model) -> None:
    """Raise TaskpError for what would keep the run from sending the model a request."""
    route = model.route
    route.require_known(run)
    route.key(run.workspace)
    provider_settings.parameters(route)
    provider_settings.headers(run, route)
    if "usd" in budget.limited_by(run) and model.price(run.workspace) is None:
        raise TaskpError(
            f"the run has a budget in dollars, but the price of {model} is not known",
            code=ExitCode.CONFIG,
            hint=f'add prices."{model.name}" = {{ input = 1.0, output = 5.0 }} (USD per million '
            f"tokens) under [ai.providers.{route.provider.name}], or budget tokens instead.",
        )


def empty_request(run: Run, model: Model, cancel: Cancel, resources: Resources) -> ChatRequest:
    """A request to the model with all but its conversation."""
    route = model.route
    return ChatRequest(
        provider=route.provider.name,
        model=model.name,
        messages=(),
        output_schema=run.skill.settings.get("output_schema"),
        context_tokens=model.configured_window,
        base_url=route.provider.base_url,
        api_key=route.key(run.workspace),
        headers=provider_settings.headers(run, route),
        parameters=provider_settings.parameters(route),
        options=route.provider.options,
        idle_seconds=run.workspace.config["ai.idle_timeout_ms"] / 1000,
        workspace=run.workspace,
        cancel=cancel,
        resources=resources,
        secrets=run.secrets,
    )


class Client:
    """One step's requests to one model."""

    def __init__(self, step_context: StepContext, model: Model, resources: Resources) -> None:
        self._step_context, self.model = step_context, model
        self._usage: dict[str, float] = {}
        self._request = empty_request(step_context.run, model, step_context.cancel, resources)

    def report_usage(self) -> None:
        """Tell the user what the step has used."""
        if self._usage:
            self._step_context.run.notify(usage_line(str(self.model), self._usage))

    def complete(
        self, conversation: Conversation, turn: int, *, aside: bool = False
    ) -> MessageAccumulator:
        """An answer that came to its end. No tool runs before that, so a retry repeats none.

        An `aside`, such as a summary, is not shown and need not fit `output_schema`.
        """
        request = replace(
            self._request,
            messages=[conversation.system, *conversation.messages],
            tools=conversation.data["tools"],
            shared_prefix=conversation.data["shared_prefix"],
            output_schema=None if aside else self._request.output_schema,
        )
        try:
            return self._with_retries(request, turn, aside)
        except ProviderError as error:
            is_invalid = type(error) is ProviderError and error.http_status in (400, 422)
            if not (is_invalid and request.output_schema and not self._usage):
                raise
        # Not every model has structured output, and the system prompt has the schema as well.
        self._request = replace(self._request, output_schema=None)
        return self.complete(conversation, turn, aside=aside)

    def _with_retries(self, request: ChatRequest, turn: int, aside: bool) -> MessageAccumulator:
        step_context, run = self._step_context, self._step_context.run
        attempt, retries = 0, run.workspace.config["ai.max_retries"]
        while True:
            step_context.check()
            budget.require_funds(run)
            run.emit(TurnStarted(run, step_context.index, str(self.model), turn))
            try:
                return self._receive(request, aside)
            except ProviderError as error:
                step_context.check()
                pause = _pause(error, attempt) if attempt < retries else None
                explained = self._explain(error, attempt)
                if pause is None:
                    raise explained from None
                run.notify(f"{explained.message}; retrying in {pause:.1f} s", "warning")
            step_context.cancel.wait(pause)
            attempt += 1

    def _receive(self, request: ChatRequest, aside: bool) -> MessageAccumulator:
        answer, chunks = MessageAccumulator(), self._chunks(request)
        try:
            for chunk in chunks:
                self._step_context.check()
                for text, reasoning in _add(answer, chunk):
                    self._step_context.stream(text, reasoning or aside)
        finally:
            chunks.close()
            self._step_context.end_stream()
            if answer.usage or answer.finish_reason:
                self._account(answer.usage)
        if answer.finish_reason is None:
            raise TransientError("the stream ended before the answer was finished")
        if answer.finish_reason in BROKEN_OFF:
            raise TransientError(f"the provider aborted the response ({answer.finish_reason})")
        if answer.lost_its_calls:
            raise TransientError("the model stopped to call a tool, but sent no tool call")
        counts = counted(answer.usage)
        is_metered = counts["input_tokens"] or counts["output_tokens"]
        if not is_metered and budget.limited_by(self._step_context.run) - {"steps"}:
            message = "the server reports no usage, so the budget cannot be enforced"
            raise ProviderError(message, hint="budget steps instead.")
        return answer

    def _chunks(self, request: ChatRequest) -> Generator[JSON, None, None]:
        try:
            yield from self.model.route.provider.stream(request)
        except TaskpError:
            raise
        except Exception as error:
            self._step_context.check()
            self._step_context.run.report_crash(error)
            message = f"the provider's plugin failed: {describe_error(error)}"
            raise ProviderError(message, hint="TASKP_DEBUG=1 shows the traceback.") from None

    def _account(self, usage: JSON) -> None:
        run = self._step_context.run
        counts = counted(usage, self.model.price(run.workspace))
        self._usage = added(self._usage, counts)
        record_usage(run, counts)
        budget.charge(run, counts)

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
                error.hint = f"set api_key_env to the name of the key's variable in {table}."
        error.message = self._step_context.mask(
            message + (f" (try {attempt + 1})" if attempt else "")
        )
        return error


def _add(answer: MessageAccumulator, chunk: JSON) -> list[tuple[str, bool]]:
    try:
        return list(answer.add(chunk))
    except (AttributeError, KeyError, TypeError):
        message = f"the server sent an invalid Chat Completions chunk: {str(chunk)[:200]}"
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
