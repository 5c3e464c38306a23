"""Turning a run's events into its record, as they happen. Every run imports this."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

from taskp import JSON, SHORTEST_GUESS, Result, Run, Secrets, StepResult, TaskpError, events
from taskp_history import RECORDER, RESUMED
from taskp_history.entries import attempt_entry, error_text, finish_entry, run_entry
from taskp_history.journal import Journal, read_entries
from taskp_history.pruning import prune_when_due
from taskp_history.redaction import join_output, redact
from taskp_history.store import Location, project_folder, store_folder
from taskp_history.truncation import OutputWindow, truncate_message

if TYPE_CHECKING:
    from taskp_history.locking import Resumed

OUTPUT_BUDGET = 1_000_000
"""Once a record has grown by this much, output is kept only for steps that fail."""
TRANSCRIPT_BUDGET = 5_000_000
_CREDENTIAL_NAME = "TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH(?!OR)"
# By name, so that a run without a model does not import its events.
_SAID = ("taskp.model_events", "Said")


def begin(run: Run) -> None:
    """Start to record a run, if it is to be recorded."""
    if resumed := run.state.get(RESUMED):
        for name, is_set in resumed.exports.items():
            run.exports[name] = run.workspace.env[name] if is_set else None
        if resumed.notice:
            run.notify(resumed.notice)
    if _is_wanted(run):
        run.state[RECORDER] = recorder = Recorder(run, resumed)
        recorder.observe(events.RunStarted(run))
    elif resumed:
        resumed.journal.discard()  # It would go stale, and the next resume would repeat steps.


def _is_wanted(run: Run) -> bool:
    if not (run.skill.settings.get("history", True) and run.workspace.config["history.enabled"]):
        return False
    # What a run prints inside a secret step is that step's secret.
    if run.parent:
        above = run.parent.state.get(RECORDER)
        return bool(above and not above.is_in_secret_step)
    return not run.workspace.env.get("TASKP_SECRET_STEP")


class Recorder:
    """Writes one attempt at one run. Use it from any thread."""

    def __init__(self, run: Run, resumed: Resumed | None) -> None:
        self.is_resumable = False
        """Known once the run is over."""
        self._run, self._resumed = run, resumed
        self._journal: Journal | None = None
        self._lock = RLock()
        self._windows: dict[int | None, OutputWindow] = {}
        self._running: set[int] = set()
        self._unset: set[str] = set()
        self._credentials = Secrets()
        self._output_size = self._transcript_size = 0
        self._has_notes = False

    @property
    def is_in_secret_step(self) -> bool:
        """Whether a secret step is under way."""
        with self._lock:
            return any(self._run.steps[index].secret for index in self._running)

    def observe(self, event: events.Event) -> None:
        """Record an event."""
        self._guarded(self._take, event)

    def note(self, plugin: str, data: JSON) -> None:
        """Record what a plugin needs in order to resume the run itself."""
        self._has_notes = True
        self._guarded(self._append, [{"type": "note", "plugin": plugin, "data": data}])

    def abandon(self) -> None:
        """Leave the record as a kill would."""
        with self._lock:
            journal, self._journal = self._journal, None
        if journal:
            journal.close()

    def _guarded(self, write: Any, subject: object) -> None:
        try:
            with self._lock:
                write(subject)
        except Exception as error:
            # With steps missing from it, a record would have them run twice.
            with self._lock:
                journal, self._journal = self._journal, None
            if journal:
                journal.discard()
            if not isinstance(error, OSError):
                raise
            folder = store_folder(self._run.workspace)
            why = f"cannot write in {folder}: {str(error.strerror).lower()}"
            self._run.notify(f"this run is not recorded, and cannot be resumed: {why}", "warning")

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._open()
        elif self._journal is None:
            return
        match event:
            case events.Output(_, step):
                if step not in self._windows:
                    room = OUTPUT_BUDGET - self._output_size
                    self._windows[step] = OutputWindow(step, self._run.secrets, room)
                self._append_output(self._windows[step].add(event))
            case events.StepStarted(_, step, attempt):
                self._end_output(None, failed=False)
                self._end_output(step, failed=False)
                self._running.add(step)
                self._append([{"type": "start", "step": step, "attempt": attempt}])
            case events.ProcessStarted(_, step, group):
                self._append([{"type": "process", "step": step, "group": group}])
            case events.StepFinished(_, result):
                self._finish_step(result)
            case events.Decided(_, approval, granted, by):
                # A step's text is in its file, and may spell out what it exports.
                detail = (
                    "" if approval.kind == "step" or self.is_in_secret_step else approval.detail
                )
                about = {"kind": approval.kind, "title": approval.title, "detail": detail}
                self._append([{"type": "approval", "granted": granted, "by": by} | about])
            case events.Notice(_, text, "warning"):
                self._append([{"type": "warning", "text": text}])
            case events.RunFinished(_, result):
                self._close(result)
            case _ if (type(event).__module__, type(event).__name__) == _SAID:
                self._add_to_transcript(event)

    def _open(self) -> None:
        run, resumed = self._run, self._resumed
        folder = Path(resumed.journal.path).parent if resumed else project_folder(run.workspace)
        path = Location.now(folder, run.id, run.parent_id).path
        if resumed:
            self._journal = resumed.journal
            self._journal.continue_at(path)
            self._unset = {name for name, is_set in resumed.exports.items() if not is_set}
            self._learn_credentials({name: run.workspace.env.get(name) for name in resumed.exports})
            self._append([attempt_entry(run, resumed.kept), *resumed.approvals])
        else:
            journal = Journal(path)
            journal.write(map(self._finalize, [run_entry(run), attempt_entry(run, ())]))
            self._journal = journal

    def _finish_step(self, result: StepResult) -> None:
        run, exports = self._run, dict(self._run.exports)
        unset = {name for name, text in exports.items() if text is None}
        learnt = self._learn_credentials({name: exports.get(name) for name in result.exported})
        self._end_output(result.index, failed=result.error is not None)
        self._append([finish_entry(run, result, sorted(unset - self._unset))])
        self._unset = unset
        self._running.discard(result.index)
        if learnt or run.steps[result.index].secret:
            self._scrub()

    def _add_to_transcript(self, said: Any) -> None:
        if self._run.steps[said.step].secret or self._transcript_size > TRANSCRIPT_BUDGET:
            return
        message = truncate_message(self._run.secrets.mask_json(said.message))
        self._transcript_size += len(str(message))
        self._append([{"type": "message", "step": said.step, "message": message}])
        if self._transcript_size > TRANSCRIPT_BUDGET:
            self._append([{"type": "warning", "text": "the rest of the transcript was not kept"}])

    def _close(self, result: Result) -> None:
        run, journal = self._run, self._journal
        assert journal
        for step in list(self._windows):
            self._end_output(step, failed=not result.ok)
        if run.secrets or self._credentials:
            self._scrub()
        ending = {"status": result.status, "exit_code": result.exit_code}
        error = result.error and error_text(run, result.error.message)
        cost = {"duration_ms": result.duration_ms, "usage": result.extra.get("usage")}
        skipped = {"skipped": run.skipped} if run.skipped else {}
        self._append([{"type": "end"} | ending | cost | skipped | {"error": error}])
        with suppress(OSError, TaskpError):
            prune_when_due(run.workspace, journal.size)
        self._journal = None
        journal.close()
        if not (result.ok or run.parent):
            self._offer_resume()

    def _offer_resume(self) -> None:
        from taskp_history.lookup import is_findable

        run = self._run
        given = [*run.request.arguments, *run.request.options.values()]
        self.is_resumable = (
            not self._has_notes and run.secrets.mask_json(given) == given and is_findable(run)
        )
        # A nested run's parent says it, and a wrapped command should sound like that command alone.
        is_noise = run.lineage.parent_id or run.skill.arguments == "verbatim"
        if (self.is_resumable or self._has_notes) and run.frontend.has_shell and not is_noise:
            # Not through `notify`, where a short password would mask a part of the command.
            run.emit(events.Notice(run, f"To go on: taskp resume {run.id}", "hint"))

    def _learn_credentials(self, exports: Mapping[str, str | None]) -> bool:
        """Keep exported tokens out of the record even if a step prints them."""
        texts = [
            text
            for name, text in exports.items()
            if text and len(text) >= SHORTEST_GUESS and not os.path.exists(text)
            if re.search(_CREDENTIAL_NAME, name.upper())
        ]
        for text in texts:
            self._credentials.add(text)
        return bool(texts)

    def _scrub(self) -> None:
        """Take out what was recorded before it was known to be secret."""
        assert self._journal
        with open(self._journal.path, "rb") as file:
            # Notes are never redacted, and a batch has too many to hold for nothing.
            entries = join_output(each for each in read_entries(file) if each["type"] != "note")
            if any(self._redact(entry) != entry for entry in entries):
                file.seek(0)
                self._journal.write(map(self._redact, join_output(read_entries(file))))

    def _end_output(self, step: int | None, *, failed: bool) -> None:
        if window := self._windows.pop(step, None):
            self._append_output(window.end(keep_tail=failed or self._output_size < OUTPUT_BUDGET))

    def _append_output(self, entries: Iterable[JSON]) -> None:
        for entry in entries:
            self._output_size += len(entry.get("text", ""))
            self._append([entry])

    def _append(self, entries: Iterable[JSON]) -> None:
        if self._journal:
            self._journal.append(*map(self._finalize, entries))

    def _finalize(self, entry: JSON) -> JSON:
        return self._redact(entry) | {"at": time.time_ns() // 1_000_000}

    def _redact(self, entry: JSON) -> JSON:
        return redact(redact(entry, self._run.secrets), self._credentials)
