"""One attempt at a batch: a run whose inputs are those that all rows share."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace

from taskp import (
    JSON,
    Frontend,
    Input,
    Lineage,
    MissingInputError,
    Progress,
    RefusedError,
    Request,
    Run,
    Skill,
    TaskpError,
    Value,
    Values,
    Workspace,
    input_variable,
    is_credential,
    match_name,
    new_run_id,
    plan_skill,
    prepare,
    record,
    start,
)
from taskp.cli import harmless, show
from taskp.process import Cancel
from taskp_batch import NAME, Pool
from taskp_batch.dispatch import LOST, Dispatcher, shown_inputs
from taskp_batch.display import Display
from taskp_batch.jobs import Job, LocalWork, Report, RowFrontend, shared_progress
from taskp_batch.ledger import UNDER_WAY, Entries, Ledger
from taskp_batch.reader import secret_inputs
from taskp_batch.rows import Faults, Row, Rows, counted
from taskp_batch.step import BATCH
from taskp_batch.validation import check_rows
from taskp_history import WATCHED

KEPT_FIELDS = ("arguments", "options", "confirm_steps", "start_at", "only")
"""What a resume takes over from the request."""


@record
class BatchSpec:
    """What the user asks for."""

    skill: Skill
    request: Request
    """What all rows have in common."""
    rows: Rows
    pool: Pool
    jobs: int | None
    max_failures: int | None = None
    """`--max-failures`, which wins over the skill's own."""
    progress: Progress | None = None
    """For a resume: the record to continue, and the shared values."""
    known: Entries = field(default_factory=dict)
    skipped: Collection[int] = ()
    """The rows that do not run this time."""
    rows_are_saved: bool = False


class Batch:
    """Making one settles the shared inputs, which may ask. Raises TaskpError."""

    def __init__(
        self,
        workspace: Workspace,
        batch_spec: BatchSpec,
        console: Frontend,
        cancel: Cancel,
        flags: Mapping[str, bool],
    ) -> None:
        self._spec, self._flags = batch_spec, flags
        skill, request = batch_spec.skill, batch_spec.request
        self._display = Display(console, quiet=flags["quiet"], verbose=flags["verbose"])
        self._secret = secret_inputs(workspace, skill)
        self._captures = {s.capture: s.secret for s in plan_skill(workspace, skill) if s.capture}
        names = [*(spec.name for spec in skill.inputs), *self._captures]
        given = {match_name(name, names) or name: v for name, v in request.inputs.items()}
        for name in sorted(batch_spec.rows.columns & given.keys()):
            message = f"{name} is given twice: on the command line, and in {batch_spec.rows.name}"
            raise TaskpError(message, hint="remove one. An empty cell takes the input's default.")
        self._unshared = set(batch_spec.rows.columns)
        stand_ins = {name: given.pop(name) for name in self._captures if name in given}
        if request.start_at or request.only:  # Variables that the left-out steps would set.
            stand_ins |= {name: given.pop(name) for name in given.keys() - set(names)}
        for spec in skill.inputs:
            is_needed = spec.is_computed and (
                spec.name not in given or (spec.choices_command and spec.name not in self._secret)
            )
            if is_needed and _is_per_row(skill, spec, self._unshared):
                self._unshared.add(spec.name)
                stand_ins |= {spec.name: given.pop(spec.name)} if spec.name in given else {}
        if batch_spec.pool.remote:
            from taskp_batch.remote import left_to_workers

            saved = batch_spec.progress.values if batch_spec.progress else {}
            self._unshared |= left_to_workers(workspace, skill, {*given, *saved, *self._unshared})
            for name in (name for name in stand_ins if self._captures.get(name)):
                raise TaskpError(f"{name} is a secret, and secrets are not sent to workers")
        self.run = self._prepare(workspace, given, console, cancel)
        self._shared = {
            spec.name: self.run.values[spec.name]
            for spec in skill.inputs
            if spec.name not in self._unshared
        }
        progress = shared_progress(self.run, self._shared)
        self._common = replace(request, skill=skill, inputs=stand_ins, progress=progress)

    def check(self, *, interactive: bool) -> None:
        """Raise what is wrong with any row."""
        batch_spec, request = self._spec, self._spec.request
        asks = request.dry_run or (interactive and not batch_spec.pool.remote)
        faults = Faults(batch_spec.rows)
        started = {number for number, entry in batch_spec.known.items() if entry.run_id}
        check_rows(self.run, self._rows(), self._trial, faults, asks=asks, started=started)
        if batch_spec.pool.remote:
            from taskp_batch.remote import RemoteWork

            verbose = self._flags["verbose"]
            self._remote = RemoteWork(self.run, batch_spec.skill, self._common, verbose=verbose)

    def print_plans(self) -> None:
        """What a dry run shows."""
        for row in self._rows():
            if self.run.cancel.is_set:
                return
            result = start(self._trial(row, self._job(row)))
            if self._flags["json"]:
                inputs = shown_inputs(self.run, row, self._secret)
                self._display.row(row, Report(result.to_json()), inputs)
            else:
                show(harmless(f"row {row.number} (line {row.line}): {result.output}"))

    def execute(self) -> TaskpError | None:
        """Run the rows. Raises TaskpError if the pool does not open; else gives any failure."""
        batch_spec, run = self._spec, self.run
        with batch_spec.pool.open(run.workspace, batch_spec.jobs, run.cancel) as self._pool:
            run.state[BATCH] = self
            run.state[WATCHED] = plan_skill(run.workspace, batch_spec.skill)
            return start(run).error

    def run_rows(self) -> None:
        """Dispatch the rows to the open pool, and stop the run if any of them fails."""
        batch_spec, run = self._spec, self.run
        total = len(batch_spec.rows) - len(batch_spec.skipped)
        limit = batch_spec.max_failures or batch_spec.skill.settings.get("max_failures")
        dispatcher = Dispatcher(run, self._common, self._display, self._secret, total, limit)
        local = LocalWork(run, self._common, self._display, verbose=self._flags["verbose"])
        self._begin()
        rows = ((row, self._job(row)) for row in self._rows())
        dispatcher.run(rows, *self._pool, self._remote if batch_spec.pool.remote else local)
        self._summarize(dispatcher, total)

    def _prepare(
        self, workspace: Workspace, given: Mapping[str, JSON], console: Frontend, cancel: Cancel
    ) -> Run:
        batch_spec, skill = self._spec, self._spec.skill
        whole = Skill(
            ref=f"{skill.ref} --each {batch_spec.rows.name}",
            scope=skill.scope,
            path=skill.path,
            mode=NAME,
            inputs=skill.inputs,
            syntax=skill.syntax,
            settings={"rows": batch_spec.rows.name, "history": skill.settings.get("history", True)},
        )
        above, run_id = Lineage.from_environment(workspace.env), new_run_id()
        progress = batch_spec.progress or Progress(
            run_id=run_id, session_id=above.session_id or run_id, parent_id=above.parent_id
        )
        request = Request(
            skill=whole,
            inputs=given,
            yes=batch_spec.request.yes,
            undo=batch_spec.request.undo,
            dry_run=batch_spec.request.dry_run,
            options={n: v for n, v in batch_spec.request.options.items() if n == "budget_usd"},
            progress=replace(progress, values={**progress.values, **_placeholders(self._unshared)}),
        )
        try:
            return prepare(request, workspace, console, cancel)
        except MissingInputError as error:
            hint = f"{error.hint}, or add a column to {batch_spec.rows.name}."
            raise TaskpError(error.message, hint=hint) from None

    def _rows(self) -> Iterator[Row]:
        return (row for row in self._spec.rows if row.number not in self._spec.skipped)

    def _job(self, row: Row) -> Job:
        """A row that ran before keeps its ID, and so continues where it stopped."""
        entry = None if self._spec.pool.remote else self._spec.known.get(row.number)
        shown = {n for n, cell in row.cells.items() if not is_credential(n, cell)} - self._secret
        return Job(row.number, (entry and entry.run_id) or new_run_id(), row.cells, shown)

    def _trial(self, row: Row, job: Job | None = None) -> Run:
        """The row's run, only to look at."""
        common, batch_spec = self._common, self._spec
        if batch_spec.pool.remote:
            # Keys, programs and variables that this machine lacks may well be on the workers.
            env, theirs = self.run.workspace.env, self._unshared - batch_spec.rows.columns
            lacking = [
                spec.name
                for spec in batch_spec.skill.inputs
                if spec.name in theirs and spec.needs_value and not env.get(spec.env or "")
            ]
            progress = shared_progress(self.run, {**self._shared, **_placeholders(lacking)})
            common = replace(common, dry_run=True, progress=progress)
        job = job or Job(row.number, new_run_id(), row.cells)
        work = LocalWork(self.run, common, self._display, verbose=False)
        return work.prepare(job, RowFrontend(job, self._display))

    def _begin(self) -> None:
        """Keep all that a resume needs, but no password."""
        batch_spec, request, mask = self._spec, self._common, self.run.secrets.mask_json
        ledger = Ledger(self.run, self._secret)
        defaults = {spec.name: spec.default for spec in batch_spec.skill.inputs}
        values = {
            n: v for n, v in self._shared.items() if not v.secret and ledger.may_keep(n, v.text)
        }
        withheld = [
            name
            for name, value in self._shared.items()
            if name not in values and value.text not in ("", defaults[name])
        ]
        kept = {name: getattr(request, name) for name in KEPT_FIELDS}
        kept["inputs"] = {n: v for n, v in request.inputs.items() if not self._captures.get(n)}
        texts = [*request.arguments, *request.options.values(), *kept["inputs"].values()]
        has_secret = mask(texts) != texts or not all(
            ledger.may_keep(name, str(value)) for name, value in kept["inputs"].items()
        )
        file = batch_spec.rows.file
        header = {
            "skill": batch_spec.skill.ref,
            "path": str(batch_spec.skill.path),
            "mode": batch_spec.skill.mode,
            "name": batch_spec.rows.name,
            "file": file and str(file),
            "columns": sorted(batch_spec.rows.columns),
            "rows_are_saved": batch_spec.rows_are_saved
            or (not file and ledger.save_rows(batch_spec.rows)),
            "pool": batch_spec.pool.name,
            "jobs": batch_spec.jobs,
            "max_failures": batch_spec.max_failures,
            "request": None if has_secret else kept,
            "values": {name: [value.text, value.data] for name, value in values.items()},
            "withheld": withheld,
        }
        ledger.begin(header, batch_spec.known)

    def _summarize(self, dispatcher: Dispatcher, total: int) -> None:
        batch_spec, counts = self._spec, dispatcher.statuses.copy()
        counts["not run"] = total - counts.total()
        for number in batch_spec.skipped:
            state = batch_spec.known[number].state
            counts[LOST if state == UNDER_WAY else state] += 1
        succeeded = counts.pop("success", 0)
        summary = f"{succeeded:,} of {counted(len(batch_spec.rows))} succeeded"
        summary += "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        if halt := dispatcher.halt:
            self.run.stop(TaskpError(f"{halt.message}; {summary}", code=halt.code))
        elif succeeded < len(batch_spec.rows) and not self.run.cancel.is_set:
            has_failed = counts["failed"] or counts[LOST]
            self.run.stop((TaskpError if has_failed else RefusedError)(summary))
        else:
            self.run.notify(summary)


def _placeholders(names: Collection[str]) -> Values:
    """Placeholders for values that are not known here."""
    return {name: Value(f"<{name}>", f"<{name}>") for name in names}


def _is_per_row(skill: Skill, spec: Input, columns: set[str]) -> bool:
    """Whether an input's commands need a row's cells, or the directory and variables of its run."""
    read = re.findall(r"[\w-]+", f"{spec.default_command} {spec.choices_command}")
    has_own_setup = not skill.settings.keys().isdisjoint(("cwd", "dotenv", "env"))
    return has_own_setup or any(name in read or input_variable(name) in read for name in columns)
