"""Turning a run's events into its record and checkpoint, as they happen. Every run imports this."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING

from taskp import JSON, RESERVED, RefusedError, Result, Run, StepResult, TaskpError, events
from taskp_history import FAMILY, RECORDER, RESUMED, WATCHED
from taskp_history.checkpoint import Checkpoint, delete_checkpoint, expire_checkpoints
from taskp_history.entries import (
    approval_entry,
    attempt_entry,
    end_entry,
    finish_entry,
    input_entries,
    run_entry,
)
from taskp_history.family import has_own_stdin, is_enabled, stdin_identity
from taskp_history.journal import Journal
from taskp_history.output import OutputLog
from taskp_history.provenance import head_commit, provenance
from taskp_history.pruning import prune_when_due
from taskp_history.redaction import Redactor
from taskp_history.scrubbing import Scrubber
from taskp_history.store import Location, project_folder, store_folder

if TYPE_CHECKING:
    from taskp_history.run_input import RunInput
    from taskp_history.stdin import StepInput

FLUSH_AFTER_MS = 250
"""After a step this long, waiting for the disk costs little in comparison."""
_BOUNDARIES = (events.StepStarted, events.StepFinished, events.UndoFinished)
"""Before the run goes on from one of these, every known secret is out of what is stored."""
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
        self._scrubber = Scrubber(self._redactor, self._checkpoint)
        self._lock = RLock()
        self._output = OutputLog(run, self._redactor, self._append)
        self._running: set[int] = set()
        self._undone: set[int] = set()
        self._stdin: dict[int, StepInput] | None = {} if has_own_stdin(run) else None
        self._piped: RunInput | None = None
        self._inputs = {spec.name: run.values[spec.name] for spec in run.skill.inputs}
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
            self._watch_run_stdin()
        elif self._journal is None:
            return
        match event:
            case events.Output() if not self.is_replaying:
                self._output.add(event)
            case events.StepStarted(_, step, attempt):
                self._output.take_stdout(step)
                self._watch_stdin(step)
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
            case events.Decided():
                self._append(approval_entry(event, is_secret=self.is_in_secret_step))
            case events.Notice(_, text, "warning"):
                self._append({"type": "warning", "text": text})
            case events.RunFinished(_, result):
                self._close(result)
            case _ if (type(event).__module__, type(event).__name__) == _SAID:
                self._output.add_message(event)
        if self._journal and isinstance(event, _BOUNDARIES):
            self._scrubber.scrub_if_due(self._journal)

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
        self._output.end(None, failed=False)
        self._output.end(step, failed=False)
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

    def _watch_run_stdin(self) -> None:
        run = self._run
        if self._family.root == run.id and run.frontend.stdin and stdin_identity():
            from taskp_history.run_input import RunInput

            self._piped = RunInput()

    def _watch_stdin(self, step: int) -> None:
        if self._stdin is not None and step not in self._stdin and not self._run.steps[step].lane:
            from taskp_history.stdin import StepInput

            self._stdin[step] = StepInput(self._run)

    def _end_step(self, result: StepResult) -> None:
        if result.captured:
            self._redactor.learn(self._run.steps[result.index].capture or "", result.captured)
        self._output.end(result.index, failed=result.error is not None)
        self._running.discard(result.index)
        self._needs_flush |= result.duration_ms >= FLUSH_AFTER_MS

    def _finish_step(self, result: StepResult) -> None:
        self._end_step(result)
        entry, stdout = finish_entry(self._run, result), self._output.take_stdout(result.index)
        if self._piped:
            self._piped.end_step(result.index)
        watched = self._stdin.pop(result.index, None) if self._stdin else None
        if watched and (taken := watched.entry()) is not None:
            entry["stdin"] = taken
        if not self._is_repeat(result.index):
            key = f"{self._family.attempt}.{result.index}"
            output = os.fsdecode(stdout.bytes()) if stdout and not stdout.truncated else None
            if self._checkpoint.save_step(key, result, output):
                entry["saved"] = key
            if stdout:
                entry["printed"] = True
        self._append(entry)

    def _is_repeat(self, step: int) -> bool:
        return bool(self._resumed and step in self._resumed.repeats and not self._run.undoing)

    def _close(self, result: Result) -> None:
        run, journal = self._run, self._journal
        assert journal
        self._output.end_all(failed=not result.ok)
        if self._redactor:
            self._scrubber.scrub(journal)
        status: str = result.status
        if self._is_undo and self._resumed and result.ok:
            saved = self._resumed.saved
            status = "undone" if self._undone or saved.last.undone else saved.status
        ending = end_entry(run, result, status)
        ending |= self._piped.entry(status) if self._piped else {}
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

    def _append(self, *entries: JSON) -> None:
        if self._journal:
            self._journal.append(*map(self._finalize, entries))

    def _finalize(self, entry: JSON) -> JSON:
        entry = self._redactor.redact(entry) | {"at": time.time_ns() // 1_000_000}
        if self._resumed and (step := entry.get("step")) is not None:
            entry["step"] = self._resumed.positions.get(step, step)
            if self._is_repeat(step) and entry["type"] in ("start", "process", "finish"):
                entry["repeat"] = True
        return entry
