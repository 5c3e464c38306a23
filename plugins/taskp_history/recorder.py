"""Turning a run's events into its record and checkpoint, as they happen. Every run imports this."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from threading import RLock
from typing import Any

from taskp import JSON, RESERVED, RefusedError, Result, Run, StepResult, Tail, TaskpError, events
from taskp_history import FAMILY, RECORDER, RESUMED, WATCHED
from taskp_history.checkpoint import Checkpoint, delete_checkpoint, expire_checkpoints
from taskp_history.entries import attempt_entry, error_text, finish_entry, input_entries, run_entry
from taskp_history.family import is_enabled
from taskp_history.journal import Journal
from taskp_history.provenance import head_commit, provenance
from taskp_history.pruning import prune_when_due
from taskp_history.redaction import Redactor
from taskp_history.scrubbing import Scrubber
from taskp_history.store import Location, project_folder, store_folder
from taskp_history.truncation import OutputWindow, truncate_message

OUTPUT_BUDGET = 1_000_000
"""Once a record has grown by this much, output is kept only for steps that fail."""
TRANSCRIPT_BUDGET = 5_000_000
REPLAY_LIMIT = 10_000_000
"""How much of a step's stdout a child run keeps, to give it to its parent again on resume."""
FLUSH_AFTER_MS = 250
"""After a step this long, waiting for the disk costs little in comparison."""
# By name, so that a run without a model does not import its events.
_SAID = ("taskp.model_events", "Said")


def begin(run: Run) -> None:
    """Start to record a run, if it is to be recorded."""
    resumed = run.state.get(RESUMED)
    if resumed and resumed.notice:
        run.notify(resumed.notice)
    if run.request.progress and run.request.progress.succeeded:
        return
    if _is_wanted(run):
        run.state[RECORDER] = recorder = Recorder(run)
        recorder.observe(events.RunStarted(run))
    elif resumed:
        # It would go stale, and the next resume would repeat steps.
        with suppress(OSError):
            os.unlink(resumed.saved.location.path)
        delete_checkpoint(run.workspace, run.id)


def _is_wanted(run: Run) -> bool:
    if not is_enabled(run):
        return False
    if RESUMED in run.state:
        return True
    # What a run prints inside a secret step is that step's secret.
    if run.parent:
        above = run.parent.state.get(RECORDER)
        return bool(above and not above.is_in_secret_step)
    return not run.workspace.env.get("TASKP_SECRET_STEP")


class Recorder:
    """Writes one attempt at one run, or one `runs undo`. Use it from any thread."""

    def __init__(self, run: Run) -> None:
        self.is_resumable = False
        """Known once the run is over."""
        self.has_notes = self.is_broken = False
        self.is_replaying = False
        """The output that arrives now is that of an earlier attempt."""
        self._run, self._family, self._resumed = run, run.state[FAMILY], run.state.get(RESUMED)
        self._is_undo = run.request.undo == "only"
        self._journal: Journal | None = None
        self._redactor = Redactor(run)
        self._checkpoint = Checkpoint(run, self._family.root, self._redactor.mask)
        self._scrubber = Scrubber(self._redactor, self._checkpoint, is_due=bool(self._resumed))
        self._lock = RLock()
        self._windows: dict[int | None, OutputWindow] = {}
        self._stdout: dict[int, Tail] = {}
        self._running: set[int] = set()
        self._undone: set[int] = set()
        self._inputs = {spec.name: run.values[spec.name] for spec in run.skill.inputs}
        self._output_size = self._transcript_size = 0
        self._needs_flush = False

    @property
    def is_in_secret_step(self) -> bool:
        """Whether a secret step is in progress."""
        with self._lock:
            return any(self._run.steps[index].secret for index in self._running)

    def observe(self, event: events.Event) -> None:
        """Record an event."""
        self._guarded(partial(self._take, event))

    def add(self, *entries: JSON) -> None:
        """Record entries that no event stands for."""
        self._guarded(lambda: self._append(*entries))

    def note_undone_children(self, step: int) -> None:
        """Record that what a step did through its children is no longer in place."""
        if step not in self._undone:
            self._undone.add(step)
            self.add({"type": "undo_children", "step": step})

    def save_start(self) -> None:
        """Save what the steps start from, once the `before` hooks have run."""

        def save() -> None:
            steps = self._run.state.get(WATCHED) or self._run.plan
            for variable in self._run.variables.base:
                self._redactor.remember(variable.texts)
            if self._checkpoint.save_start(
                steps, self._family.given, always=self._resumed is not None
            ):
                self._append({"type": "checkpoint"})

        if self._journal and not self._is_undo:
            self._guarded(save)

    def save_private(self, step: int, plugin: str, data: JSON, *, lasting: bool) -> None:
        """Save a plugin's data for a step in the checkpoint."""
        if self._journal and step in self._family.slots and not self._run.steps[step].secret:
            save, slot = self._checkpoint.save_private, self._family.slots[step]
            self._guarded(partial(save, plugin, slot, data, lasting=lasting))

    def abandon(self) -> None:
        """Leave the record as a kill would."""
        with self._lock:
            journal, self._journal = self._journal, None
            self._checkpoint.close()
        if journal:
            journal.close()

    def _guarded(self, write: Callable[[], object]) -> None:
        try:
            with self._lock:
                write()
        except TaskpError as error:
            self._stop(error)
        except Exception as error:
            self._give_up(error)

    def _stop(self, error: TaskpError) -> None:
        self.is_broken = True
        self._run.stop(error)

    def _give_up(self, error: Exception) -> None:
        """With steps missing from it, a record would have them run twice."""
        run, journal = self._run, self._journal
        reason = str(error.strerror).lower() if isinstance(error, OSError) else repr(error)
        why = f"cannot write in {store_folder(run.workspace)}: {reason}"
        with self._lock, suppress(OSError):
            if journal and self._resumed:
                journal.drop_partial_line()
            elif journal:
                journal.discard()
                delete_checkpoint(run.workspace, run.id)
        self.abandon()
        if self._resumed:  # What earlier attempts did must not be forgotten, so this one stops.
            self._stop(
                RefusedError(why, hint="the record is kept. Free some disk space, and try again.")
            )
        elif not isinstance(error, OSError):
            raise error
        else:
            run.notify(f"this run is not recorded, and cannot be resumed: {why}", "warning")

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._open()
        elif self._journal is None:
            return
        match event:
            case events.Output() if not self.is_replaying:
                self._add_output(event)
            case events.StepStarted(_, step, attempt):
                self._stdout.pop(step, None)
                slot = self._family.start(step, attempt)
                self._start({"type": "start", "step": step, "attempt": attempt, "slot": slot})
            case events.UndoStarted(_, step, attempt):
                self._undone.add(step)
                self._start({"type": "undo_start", "step": step, "attempt": attempt})
            case events.ProcessStarted(_, step, group):
                self._append({"type": "process", "step": step, "group": group})
            case events.StepFinished(_, result):
                self._finish_step(result)
            case events.UndoFinished(_, result):
                self._end_step(result)
                self._append(finish_entry(self._run, result) | {"type": "undo"})
            case events.HookStarted(_, phase, False):
                self._append({"type": "hook", "phase": phase})
            case events.Decided(run, approval, granted, by):
                # A step's text is in its file, and may spell out what it exports.
                is_shown = approval.kind not in ("step", "manual") and not self.is_in_secret_step
                about = {"kind": approval.kind, "title": approval.title}
                about["detail"] = approval.detail if is_shown else ""
                decision = {"type": "approval", "granted": granted, "by": by}
                self._append(decision | about | provenance(run.workspace))
            case events.Notice(_, text, "warning"):
                self._append({"type": "warning", "text": text})
            case events.RunFinished(_, result):
                self._close(result)
            case _ if (type(event).__module__, type(event).__name__) == _SAID:
                self._add_to_transcript(event)

    def _open(self) -> None:
        run, family, resumed = self._run, self._family, self._resumed
        for name, value in run.values.items():
            if name not in RESERVED:
                self._redactor.learn(name, value.text)
        if resumed is None:
            journal = Journal(Location.now(project_folder(run.origin), run.id, run.parent_id).path)
            journal.write(
                map(self._finalize, [run_entry(run, family), attempt_entry(run, family, ())])
            )
            self._journal = journal
            return
        self._journal = journal = resumed.take_journal()
        journal.drop_partial_line()
        if self._is_undo:
            self._append({"type": "undoing"} | provenance(run.workspace))
        else:
            self._append(attempt_entry(run, family, resumed.kept))
            journal.move(Location.now(resumed.saved.location.folder, run.id, run.parent_id).path)
        self._append(*resumed.questions.take_approvals())

    def _start(self, entry: JSON) -> None:
        run, step = self._run, entry["step"]
        self._end_output(None, failed=False)
        self._end_output(step, failed=False)
        self._running.add(step)
        # A plugin may ask for an input only when a step needs it.
        if late := {n: run.values[n] for n, old in self._inputs.items() if run.values[n] != old}:
            self._inputs |= late
            self._append({"type": "inputs", "inputs": input_entries(run, late)})
        self._append(entry)
        if self._needs_flush and self._journal:
            self._needs_flush = False
            self._checkpoint.flush()
            self._journal.flush()

    def _end_step(self, result: StepResult) -> None:
        if result.captured:
            self._redactor.learn(self._run.steps[result.index].capture or "", result.captured)
        self._end_output(result.index, failed=result.error is not None)
        self._running.discard(result.index)
        self._needs_flush |= result.duration_ms >= FLUSH_AFTER_MS

    def _finish_step(self, result: StepResult) -> None:
        self._end_step(result)
        entry, stdout = finish_entry(self._run, result), self._stdout.pop(result.index, None)
        if not self._is_repeat(result.index):
            key = f"{self._family.attempt}.{result.index}"
            output = os.fsdecode(stdout.bytes()) if stdout and not stdout.truncated else None
            if saved := self._checkpoint.save_step(key, result, output):
                self._redactor.remember(saved.get("variables"))
                entry["saved"] = key
            if stdout:
                entry["printed"] = True
        self._append(entry)
        if self._journal:
            self._scrubber.scrub_if_due(self._journal)

    def _is_repeat(self, step: int) -> bool:
        return bool(self._resumed and step in self._resumed.repeats and not self._run.undoing)

    def _add_output(self, event: events.Output) -> None:
        step = event.step
        if step is not None and event.stream == "stdout" and self._run.lineage.step is not None:
            self._stdout.setdefault(step, Tail(REPLAY_LIMIT)).add(event.data)
        if step not in self._windows:
            room = OUTPUT_BUDGET - self._output_size
            self._windows[step] = OutputWindow(step, self._run.secrets, room)
        self._append_output(self._windows[step].add(event))

    def _add_to_transcript(self, said: Any) -> None:
        if self._run.steps[said.step].secret or self._transcript_size > TRANSCRIPT_BUDGET:
            return
        message = truncate_message(self._run.secrets.mask_json(said.message))
        self._transcript_size += len(str(message))
        self._append({"type": "message", "step": said.step, "message": message})
        if self._transcript_size > TRANSCRIPT_BUDGET:
            self._append({"type": "warning", "text": "the rest of the transcript was not kept"})

    def _close(self, result: Result) -> None:
        run, journal = self._run, self._journal
        assert journal
        for step in list(self._windows):
            self._end_output(step, failed=not result.ok)
        if self._redactor:
            self._scrubber.scrub(journal)
        status: str = result.status
        if self._is_undo and self._resumed and result.ok:
            saved = self._resumed.saved
            status = "undone" if self._undone or saved.last.undone else saved.status
        ending: JSON = {
            "type": "end",
            "status": status,
            "exit_code": result.exit_code,
            "duration_ms": result.duration_ms,
            "usage": result.extra.get("usage"),
            "error": result.error and error_text(run, result.error.message),
        }
        if run.skipped:
            ending["skipped"] = run.skipped
        if not result.ok:
            from taskp_history.lookup import is_resumable, offer_commands

            self.is_resumable = not (run.parent or self.has_notes) and is_resumable(run)
            ending["resumable"] = self.is_resumable or self.has_notes
            ending["commit"] = head_commit(run.workspace)
        self._append(ending)
        size = journal.size
        if status == "success" and self._family.root == run.id:
            delete_checkpoint(run.workspace, run.id)
        with suppress(OSError, TaskpError):
            prune_when_due(run.workspace, size)
        self.abandon()
        if not run.parent:
            expire_checkpoints(run.workspace)
        if ending.get("resumable"):
            offer_commands(run, result)

    def _end_output(self, step: int | None, *, failed: bool) -> None:
        if window := self._windows.pop(step, None):
            self._append_output(window.end(keep_tail=failed or self._output_size < OUTPUT_BUDGET))

    def _append_output(self, entries: Iterable[JSON]) -> None:
        for entry in entries:
            self._output_size += len(text := entry.get("text", ""))
            self._redactor.learn_from(text)
            self._append(entry)

    def _append(self, *entries: JSON) -> None:
        if self._journal:
            self._journal.append(*map(self._finalize, entries))

    def _finalize(self, entry: JSON) -> JSON:
        entry = self._redactor.redact(entry) | {"at": time.time_ns() // 1_000_000}
        if entry["type"] != "note":
            self._redactor.remember(entry)
        if self._resumed and (step := entry.get("step")) is not None:
            entry["step"] = self._resumed.positions.get(step, step)
            if self._is_repeat(step) and entry["type"] in ("start", "process", "finish"):
                entry["repeat"] = True
        return entry
