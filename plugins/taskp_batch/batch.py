"""One attempt at a batch: a run without steps, whose inputs are those that all rows share."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace

from taskp import (
    JSON,
    Frontend,
    Lineage,
    MissingInputError,
    Progress,
    Request,
    Run,
    Skill,
    TaskpError,
    Value,
    Values,
    Workspace,
    match_input,
    new_run_id,
    plan_skill,
    prepare,
    record,
    start,
)
from taskp.cli import harmless, show
from taskp.process import Cancel
from taskp_batch import NAME, Pool
from taskp_batch.checking import check_rows
from taskp_batch.dispatch import LOST, Dispatcher, shown_inputs
from taskp_batch.display import Display
from taskp_batch.jobs import Job, LocalWork, Report, RowFrontend, shared_progress
from taskp_batch.ledger import UNDER_WAY, Entries, Ledger
from taskp_batch.reading import secret_inputs
from taskp_batch.rows import Faults, Row, Rows, counted

KEPT_FIELDS = ("arguments", "options", "confirm_steps", "start_at", "only")
"""What a resume takes over from the request."""


@record
class Order:
    """What the user asks for."""

    skill: Skill
    request: Request
    """What all rows have in common."""
    rows: Rows
    pool: Pool
    jobs: int | None
    progress: Progress | None = None
    """For a resume: the record to go on in, and the shared values."""
    known: Entries = field(default_factory=dict)
    passed_over: Collection[int] = ()
    """The rows that do not run this time."""
    rows_are_saved: bool = False


class Batch:
    """Making one settles the shared inputs, which may ask. Raises TaskpError."""

    def __init__(
        self,
        workspace: Workspace,
        order: Order,
        console: Frontend,
        cancel: Cancel,
        flags: Mapping[str, bool],
    ) -> None:
        self._order, self._flags = order, flags
        skill, request = order.skill, order.request
        self._display = Display(console, quiet=flags["quiet"], verbose=flags["verbose"])
        self._secret = secret_inputs(workspace, skill)
        self._captures = {s.capture: s.secret for s in plan_skill(workspace, skill) if s.capture}
        names = [*(spec.name for spec in skill.inputs), *self._captures]
        given = {match_input(name, names) or name: v for name, v in request.inputs.items()}
        for name in sorted(order.rows.columns & given.keys()):
            message = f"{name} is given twice: on the command line, and in {order.rows.name}"
            raise TaskpError(message, hint="remove one. An empty cell takes the input's default.")
        self._unshared = set(order.rows.columns)
        stand_ins = {name: given.pop(name) for name in self._captures if name in given}
        if order.pool.remote:
            from taskp_batch.shipping import left_to_workers

            saved = order.progress.values if order.progress else {}
            self._unshared |= left_to_workers(workspace, skill, {*given, *saved, *self._unshared})
            for name in (name for name in stand_ins if self._captures[name]):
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
        order, request = self._order, self._order.request
        asks = request.yes or request.dry_run or (interactive and not order.pool.remote)
        faults = Faults(order.rows)
        check_rows(self.run, self._rows(), self._trial, faults, asks=asks)
        if order.pool.remote:
            from taskp_batch.shipping import ShippedWork

            verbose = self._flags["verbose"]
            self._shipped = ShippedWork(self.run, order.skill, self._common, verbose=verbose)

    def print_plans(self) -> None:
        """What a dry run shows."""
        for row in self._rows():
            if self.run.cancel.is_set:
                return
            result = start(self._trial(row))
            if self._flags["json"]:
                inputs = shown_inputs(self.run, row, self._secret)
                self._display.row(row, Report(result.to_json()), inputs)
            else:
                show(harmless(f"row {row.number} (line {row.line}): {result.output}"))

    def carry_out(self) -> TaskpError | None:
        """Run the rows. Raises TaskpError if the pool does not open; else gives any failure."""
        order, run = self._order, self.run
        total = len(order.rows) - len(order.passed_over)
        dispatcher = Dispatcher(run, self._common, self._display, self._secret, total)
        local = LocalWork(run, self._common, self._display, verbose=self._flags["verbose"])
        work = self._shipped if order.pool.remote else local
        with order.pool.open(run.workspace, order.jobs, run.cancel) as (executor, jobs):

            def run_rows() -> None:
                self._begin()
                dispatcher.run(self._rows(), executor, jobs, work)
                self._sum_up(dispatcher, total)

            run.state[NAME] = run_rows
            return start(run).error

    def _prepare(
        self, workspace: Workspace, given: Mapping[str, JSON], console: Frontend, cancel: Cancel
    ) -> Run:
        order, skill = self._order, self._order.skill
        whole = Skill(
            ref=f"{skill.ref} --each {order.rows.name}",
            scope=skill.scope,
            path=skill.path,
            mode="",
            inputs=skill.inputs,
            syntax=skill.syntax,
            settings={"history": skill.settings.get("history", True)},
        )
        above, run_id = Lineage.from_environment(workspace.env), new_run_id()
        progress = order.progress or Progress(
            run_id=run_id, session_id=above.session_id or run_id, parent_id=above.parent_id
        )
        request = Request(
            skill=whole,
            inputs=given,
            yes=order.request.yes,
            dry_run=order.request.dry_run,
            progress=replace(progress, values={**progress.values, **_stand_for(self._unshared)}),
        )
        try:
            return prepare(request, workspace, console, cancel)
        except MissingInputError as error:
            hint = f"{error.hint}, or add a column to {order.rows.name}."
            raise TaskpError(error.message, hint=hint) from None

    def _rows(self) -> Iterator[Row]:
        return (row for row in self._order.rows if row.number not in self._order.passed_over)

    def _trial(self, row: Row) -> Run:
        """The row's run, only to look at."""
        common, order = self._common, self._order
        if order.pool.remote:
            # Keys, programs and variables that this machine lacks may well be on the workers.
            env, theirs = self.run.workspace.env, self._unshared - order.rows.columns
            lacking = [
                spec.name
                for spec in order.skill.inputs
                if spec.name in theirs and spec.needs_value and not env.get(spec.env or "")
            ]
            progress = shared_progress(self.run, {**self._shared, **_stand_for(lacking)})
            common = replace(common, dry_run=True, progress=progress)
        job = Job(row.number, new_run_id(), row.cells)
        work = LocalWork(self.run, common, self._display, verbose=False)
        return work.prepare(job, RowFrontend(job, self._display))

    def _begin(self) -> None:
        """Keep all that a resume needs, but no password."""
        order, request, mask = self._order, self._common, self.run.secrets.mask_json
        ledger = Ledger(self.run, self._secret)
        defaults = {spec.name: spec.default for spec in order.skill.inputs}
        values = {n: v for n, v in self._shared.items() if not v.secret and mask(v.text) == v.text}
        withheld = [
            name
            for name, value in self._shared.items()
            if name not in values and value.text not in ("", defaults[name])
        ]
        kept = {name: getattr(request, name) for name in KEPT_FIELDS}
        kept["inputs"] = {n: v for n, v in request.inputs.items() if not self._captures[n]}
        texts = [*request.arguments, *request.options.values(), *kept["inputs"].values()]
        file = order.rows.file
        header = {
            "skill": order.skill.ref,
            "path": str(order.skill.path),
            "name": order.rows.name,
            "file": file and str(file),
            "columns": sorted(order.rows.columns),
            "rows_are_saved": order.rows_are_saved or (not file and ledger.save_rows(order.rows)),
            "pool": order.pool.name,
            "jobs": order.jobs,
            "request": kept if mask(texts) == texts else None,
            "values": {name: [value.text, value.data] for name, value in values.items()},
            "withheld": withheld,
        }
        ledger.begin(header, order.known)

    def _sum_up(self, dispatcher: Dispatcher, total: int) -> None:
        order, counts = self._order, dispatcher.statuses.copy()
        counts["not run"] = total - counts.total()
        for number in order.passed_over:
            counts[LOST if order.known[number].state == UNDER_WAY else "success"] += 1
        succeeded = counts.pop("success", 0)
        summary = f"{succeeded:,} of {counted(len(order.rows))} succeeded"
        summary += "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        if halt := dispatcher.halt:
            self.run.stop(TaskpError(f"{halt.message}; {summary}", code=halt.code))
        elif succeeded < len(order.rows) and not self.run.cancel.is_set:
            self.run.stop(TaskpError(summary))
        else:
            self.run.notify(summary)


def _stand_for(names: Collection[str]) -> Values:
    """Placeholders for values that are not known here."""
    return {name: Value(f"<{name}>", f"<{name}>") for name in names}
