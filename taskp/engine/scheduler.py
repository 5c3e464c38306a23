"""The order in which steps run, and what a failure does to the rest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, repeat

from taskp.engine.context import Run
from taskp.engine.rendering import fill_title
from taskp.engine.retry import is_final
from taskp.engine.selection import selected_steps
from taskp.engine.step_runner import run_step, skipped_result
from taskp.errors import TaskpError
from taskp.events import StepFinished
from taskp.skills.template import Value


def run_steps(run: Run) -> None:
    """Run what is left of the plan. The outcome is in `run.results` and `run.error`."""
    chosen = selected_steps(run)
    failures: list[TaskpError] = []

    def run_lane(indexes: Sequence[int]) -> None:
        for index in indexes:
            if run.error or run.cancel.is_set:
                return
            fill_title(run, index)
            step = run.steps[index]
            result = run_step(run, index) if index in chosen else skipped_result(run, index)
            run.results[index] = result
            # Only the author can allow an empty capture: `rm -rf build/{{v}}` must not get one
            # from a failure, or from --from.
            may_be_empty = index in chosen and (result.status == "skipped" or step.optional)
            if step.capture and may_be_empty and step.capture not in run.values:
                run.set_value(step.capture, Value(""))
            run.emit(StepFinished(run, result))
            if error := result.error:
                final = is_final(error) or result.status == "cancelled"
                if step.optional and not final:
                    run.notify(f"{error.message}; going on", "warning")
                elif run.request.force and not final:
                    failures.append(error)
                else:
                    run.stop(error)

    def run_lanes(indexes: Sequence[int], depth: int) -> None:
        below = {index: (run.steps[index].lane or ())[depth:] for index in indexes}
        for group, members in groupby(indexes, key=lambda index: below[index][:1]):
            lanes: dict[tuple[int, ...], list[int]] = {}
            for index in members:
                lanes.setdefault(below[index][:2], []).append(index)
            if not group:
                run_lane(lanes[()])
                continue
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(len(lanes)) as pool:
                list(pool.map(run_lanes, lanes.values(), repeat(depth + 2)))

    run_lanes([index for index in range(len(run.steps)) if index not in run.results], 0)
    if failures:
        run.stop(failures[0])
