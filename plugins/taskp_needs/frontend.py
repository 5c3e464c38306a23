"""The front end of a need: the person and the output are those of the run that needs it."""

from __future__ import annotations

from functools import partial

from taskp import Approval, ChildFrontend, LabelledLines, Question, Run, events


class NeedFrontend(ChildFrontend):
    """A need that runs alone gets stdin and the terminal. In parallel, its lines are labelled."""

    output_limit = 0

    def __init__(self, owner: Run, label: str, *, alone: bool) -> None:
        super().__init__(owner.frontend)
        self.label = label
        self._owner, self._alone = owner, alone
        self._lines: dict[tuple[int | None, str], LabelledLines] = {}
        if alone:
            self.stdin, self.terminal = self.parent.stdin, self.parent.terminal
            self.pty, self.share_stderr = self.parent.pty, self.parent.share_stderr
            self.merge_streams = self.parent.merge_streams

    def ask(self, question: Question) -> str | None:
        is_missing = question.required and question.default is None
        if question.name and not (is_missing or question.gate):
            return None
        return self.parent.ask(question._replace(message=f"{self.label}: {question.message}"))

    def approve(self, approval: Approval) -> bool | None:
        if approval.step is not None:
            approval = approval._replace(title=f"{approval.title} of {self.label}")
        return self.parent.approve(approval)

    def show(self, event: events.Event) -> None:
        if self._alone:
            self._owner.relay(event)
        elif isinstance(event, events.Output):
            if (key := (event.step, event.stream)) not in self._lines:
                send = partial(self._send, event._replace(data=b"", markdown=False))
                self._lines[key] = LabelledLines(self.label, send)
            self._lines[key](event.data)
        else:
            if isinstance(event, events.StepFinished | events.RunFinished):
                self._flush(event)
            self._relay(event)

    def _flush(self, event: events.StepFinished | events.RunFinished) -> None:
        for (step, _), lines in list(self._lines.items()):
            is_over = isinstance(event, events.RunFinished) or step == event.result.index
            if is_over and event.run.frontend is self:
                lines.flush()

    def _send(self, like: events.Output, data: bytes) -> None:
        self._relay(like._replace(data=data))

    def _relay(self, event: events.Event) -> None:
        with self._owner.prompt_lock:
            self._owner.relay(event)
