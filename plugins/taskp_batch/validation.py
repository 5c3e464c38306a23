"""Looking at every row before any of them runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from taskp import (
    ExitCode,
    MissingInputError,
    RefusedError,
    Run,
    TaskpError,
    selected_steps,
    step_label,
)
from taskp_batch.rows import Faults, Row


def check_rows(
    batch: Run,
    rows: Iterable[Row],
    prepared: Callable[[Row], Run],
    faults: Faults,
    *,
    asks: bool,
    started: Collection[int],
) -> None:
    """Raise what would refuse any row's run. `asks`: approvals can be had.

    The rows in `started` may be past their approvals.
    """
    siblings = None
    for row in rows:
        if batch.cancel.is_set:
            raise TaskpError("interrupted")
        try:
            run = prepared(row)
        except MissingInputError as error:
            faults.add(row.line, error.message, "fill in the row, or give the input a default.")
        except TaskpError as error:
            if error.code == ExitCode.CONFIG:  # A missing key, say, which no row is to blame for.
                raise
            for problem in error.problems:
                faults.add(row.line, batch.secrets.mask(problem.message), problem.hint)
        else:
            if started and "dotenv" in run.skill.settings:
                from taskp_history.takeover import Siblings

                siblings = siblings or Siblings(batch)
                siblings.check(run)
            if not (asks or row.number in started):
                _refuse_approvals(run)
    faults.raise_any()


def _refuse_approvals(run: Run) -> None:
    """One run goes as far as the step that needs approval. A thousand would be left half done."""
    for index in sorted(selected_steps(run)):
        step = run.steps[index]
        is_open = (step.confirm or run.request.confirm_steps) and not run.request.yes
        if not (is_open or step.manual) or {step.id, str(index + 1)} & set(run.request.yes_to):
            continue
        is_decided = all(name in run.values for name in step.template.names)
        if not is_decided or run.render(step.template) is not None:
            flag = f"--yes-to {step.id or index + 1}{'' if step.manual else ' or --yes'}"
            label = step_label(run, index)
            raise RefusedError(
                f"{label} needs approval, but taskp cannot prompt: not interactive",
                place=step.place,
                hint=f"{flag} approves it for every row.",
            )
