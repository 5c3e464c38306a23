"""Running one row, in this process or on a worker, and what comes back from it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from taskp import (
    JSON,
    Approval,
    Frontend,
    Progress,
    Question,
    Request,
    Run,
    Tail,
    TaskpError,
    Values,
    events,
    prepare,
    start,
)
from taskp.cli import duration, refusal_json
from taskp.process import Cancel
from taskp_history import LABEL

LOG_LIMIT = 64_000


class Job(NamedTuple):
    """What sets one row's run apart from the others."""

    number: int
    run_id: str
    cells: Mapping[str, str]
    shown: Collection[str] = ()
    """The columns that name it in history."""

    def request(self, common: Request) -> Request:
        """The request for its run. `common.progress` contains the values that all rows share."""
        assert common.progress
        cells = " ".join(
            f"{name}={cell}" for name, cell in self.cells.items() if name in self.shown
        )
        label = " ".join(f"row {self.number} {cells}".split())
        progress = replace(common.progress, run_id=self.run_id, state={LABEL: label})
        return replace(common, inputs={**common.inputs, **self.cells}, progress=progress)


class Report(NamedTuple):
    """How a row went: its `run --json` object, and the end of what it wrote to stderr."""

    result: dict[str, JSON]
    log: str = ""


class RowFrontend(Frontend):
    """Keeps what a row says until it ends, so that rows never mix. Questions go to `person`."""

    def __init__(self, job: Job, person: Frontend, *, verbose: bool = False) -> None:
        self.inherit(person)
        self._label, self._person, self._verbose = f"row {job.number}", person, verbose
        self._log = Tail(LOG_LIMIT)
        self._line_is_open = False

    def ask(self, question: Question) -> str | None:
        if question.name:  # An input: the shared ones were asked for once, before any row.
            return None
        return self._person.ask(question._replace(message=f"{self._label}: {question.message}"))

    def approve(self, approval: Approval) -> bool | None:
        return self._person.approve(approval._replace(title=f"{self._label}, {approval.title}"))

    def show(self, event: events.Event) -> None:
        match event:
            case events.Output(stream="stderr"):
                self._log.add(event.data)
                self._line_is_open = not event.data.endswith(b"\n")
            case events.Notice(_, text, "warning"):
                self._say(f"warning: {text}")
            case events.Notice(_, text, "info" | "detail") if self._verbose:
                self._say(text)
            case events.StepFinished(run, step) if self._verbose:
                outcome = f"{step.status} in {duration(step.duration_ms)}"
                self._say(f"[{step.index + 1}/{len(run.steps)}] {step.title}: {outcome}")

    def report(self, common: Request, prepared: Callable[[], Run]) -> Report:
        """Run the row. One that is refused is a failure like any other."""
        try:
            run = prepared()
        except TaskpError as error:
            hint = f"hint: {error.hint}" if error.status == "stopped" and error.hint else ""
            return Report(unfinished(common, error.status, str(error.problems[0])), hint)
        result = start(run)
        log = ("(earlier lines are left out)\n" if self._log.truncated else "") + self._log.text()
        return Report(result.to_json(), (run.secrets.mask if result.ok else run.mask_report)(log))

    def _say(self, text: str) -> None:
        self._log.add((b"\n" if self._line_is_open else b"") + f"{text}\n".encode(errors="replace"))
        self._line_is_open = False


def unfinished(common: Request, status: str, message: str) -> dict[str, JSON]:
    """The `run --json` object of a row whose run gave none."""
    skill, progress = common.skill, common.progress
    ref, mode = (skill, None) if isinstance(skill, str) else (skill.ref, skill.mode)
    known = {"status": status, "session_id": progress and progress.session_id}
    return {**refusal_json(ref, mode, message), **known}


class LocalWork:
    """Runs rows as children of the batch, in its process."""

    def __init__(self, batch: Run, common: Request, person: Frontend, *, verbose: bool) -> None:
        self._batch, self._common, self._person, self._verbose = batch, common, person, verbose

    def __call__(self, job: Job) -> Report:
        frontend = RowFrontend(job, self._person, verbose=self._verbose)
        return frontend.report(self._common, lambda: self.prepare(job, frontend))

    def prepare(self, job: Job, frontend: Frontend) -> Run:
        """The row's run, with nothing done yet. Raises TaskpError."""
        parent = self._batch
        request = replace(job.request(self._common), parent_step=0, own_secrets=True)
        return prepare(request, parent.workspace, frontend, Cancel(parent.cancel), parent)


def shared_progress(batch: Run, values: Values) -> Progress:
    """What makes a run a child of the batch wherever it runs, with these inputs settled."""
    return Progress(run_id="", session_id=batch.session_id, parent_id=batch.id, values=values)
