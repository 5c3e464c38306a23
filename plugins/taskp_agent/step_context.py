"""What all parts of an agent step share: its cancellation, its masking and its events."""

from __future__ import annotations

from taskp import JSON, MASK, StateKey, StepCall, TaskpError
from taskp.model_events import ModelText, Said, ToolFinished, ToolStarted
from taskp.process import Cancel
from taskp.providers import key_variables

SHORTEST_KEY = 16
"""Local servers take placeholders such as `ollama`, and masking those would garble plain text."""
_SECRET: StateKey[bool] = StateKey()


class StepContext:
    """One attempt at an agent step. Of a `secret` step it tells nothing that the model wrote."""

    def __init__(self, call: StepCall) -> None:
        self.run, self.index, parent = call.run, call.index, call.run.parent
        # What a sub-agent writes is part of the step that started it.
        self.secret = call.step.secret or bool(parent and parent.state.get(_SECRET))
        self.run.state[_SECRET] = self.secret
        self.is_captured = bool(call.step.capture)
        self.write_error = call.write_error
        self.cancel = Cancel(call.cancel)
        for name in key_variables(self.run):
            if len(key := self.run.workspace.env.get(name, "")) >= SHORTEST_KEY:
                self.run.secrets.add(key)
        self._streams = {kind: self.run.secrets.stream() for kind in (False, True)}

    def mask(self, text: str) -> str:
        """`text` as valid Unicode, without the run's secrets or any provider's key."""
        return self.run.secrets.mask(text).encode(errors="replace").decode()

    def as_output(self, answer: str) -> str:
        """The answer as the step prints it. A capture is data for later steps, so is unmasked."""
        return answer.encode(errors="replace").decode() if self.is_captured else self.mask(answer)

    def check(self) -> None:
        """Raise if the step is to stop."""
        if self.cancel.is_set:
            raise TaskpError("cancelled")

    def stream(self, text: str, reasoning: bool) -> None:
        """Show a piece of what the model writes."""
        self._show(self._streams[reasoning].feed(text.encode(errors="replace")), reasoning)

    def end_stream(self) -> None:
        """Show what was held back because it might have been the start of a secret."""
        for reasoning, stream in self._streams.items():
            self._show(stream.flush(), reasoning)

    def said(self, message: JSON) -> None:
        """Tell of a message that joined the transcript."""
        if not self.secret:
            self.run.emit(Said(self.run, self.index, self.run.secrets.mask_json(message)))

    def tool_started(self, id: str, name: str, arguments: JSON, summary: str) -> None:
        """Tell of a tool call."""
        shown = {} if self.secret else self.run.secrets.mask_json(arguments)
        self.run.emit(ToolStarted(self.run, self.index, id, name, shown, summary))

    def tool_finished(self, id: str, name: str, text: str, failed: bool, duration_ms: int) -> None:
        """Tell of its result, which is masked already."""
        text = MASK if self.secret else text
        self.run.emit(ToolFinished(self.run, self.index, id, name, text, failed, duration_ms))

    def _show(self, data: bytes, reasoning: bool) -> None:
        if data and not self.secret:
            self.run.emit(ModelText(self.run, self.index, data.decode(), reasoning))
