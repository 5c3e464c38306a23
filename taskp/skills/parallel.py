"""Neighbouring steps that are marked `parallel`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from taskp.errors import Problem
from taskp.skills.plan import Step


def with_lanes(steps: Sequence[Step]) -> list[Step]:
    """The plan, with a lane and a label for each step that has a `parallel` neighbour."""
    laid_out = list(steps)
    for group in _groups(steps):
        for index in group if len(group) > 1 else ():
            label = steps[index].id or str(index + 1)
            laid_out[index] = replace(steps[index], lane=(group[0], index), label=label)
    return laid_out


def parallel_problems(steps: Sequence[Step], thorough: bool) -> Iterator[Problem]:
    """Captures that would race, and when `thorough` a step without a parallel neighbour."""
    for group in _groups(steps):
        makers = {steps[index].capture: index for index in group if steps[index].capture}
        for index in group:
            step = steps[index]
            for name in [*step.template.names, step.capture]:
                if makers.get(name, index) != index:
                    hint = "remove `parallel` from one of the two."
                    yield Problem(
                        f'"{name}" is captured by a step that runs in parallel with this one',
                        step.place,
                        hint,
                    )
        if thorough and len(group) == 1:
            message = "`parallel` does nothing here, since neither neighbouring step has it"
            yield Problem(message, steps[group[0]].place, severity="warning")


def _groups(steps: Sequence[Step]) -> Iterator[list[int]]:
    runs = groupby(range(len(steps)), key=lambda index: steps[index].parallel)
    return (list(indexes) for is_parallel, indexes in runs if is_parallel)
