"""Finished steps that must run again, because what they left behind was not saved."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from taskp import JSON, Step


class Repeats(NamedTuple):
    """By the steps' positions."""

    unasked: set[int]
    """The secret steps."""
    offered: set[int]
    """Those that the user must agree to."""
    variables: list[str]
    """The exported variables that are lacking."""
    captures: list[str]
    """The captures that were not saved."""
    exports: dict[str, bool]
    """For each variable that the other finished steps touched, whether they left it set."""


def find_repeats(
    steps: Sequence[Step],
    kept: Mapping[int, JSON],
    env: Mapping[str, str],
    *,
    given: Collection[str],
    accepted: Collection[str],
) -> Repeats:
    """`given` are captures that the user supplies, and `accepted` variables vouched for."""
    done = {index: kept[index] for index in sorted(kept) if kept[index]["status"] == "success"}
    writers: dict[str, list[int]] = {}
    for index, result in done.items():
        for name in _touched(result):
            writers.setdefault(name, []).append(index)
    unasked = {i for i in done if steps[i].secret and steps[i].capture not in given}
    withheld = {
        index: capture
        for index, result in done.items()
        # There is none if `capture=` was added after the step had run.
        if index not in unasked and ("captured" not in result or "withheld" in result["captured"])
        if (capture := steps[index].capture) and capture not in given
    }

    def is_lacking(name: str) -> bool:
        last = writers[name][-1]
        if name in done[last].get("unset", ()) or unasked.issuperset(writers[name]):
            return False
        # One that the step replaced, such as PATH, is here with the value that it had before.
        is_stale = name in done[last].get("replaced", ()) and name not in accepted
        return name not in env or is_stale

    variables = [name for name in writers if is_lacking(name)]
    repeated = {*unasked, *withheld, *(index for name in variables for index in writers[name])}
    # A step that runs again must not undo what a later one made of the same name.
    overwritten: set[str] = set()
    for index, result in done.items():
        names = {f"${name}" for name in _touched(result)} | {steps[index].capture or ""} - {""}
        if index in repeated or names & overwritten:
            repeated.add(index)
            overwritten |= names
    exports = {
        name: name not in done[indexes[-1]].get("unset", ())
        for name, indexes in writers.items()
        if indexes[-1] not in repeated
    }
    return Repeats(unasked, repeated - unasked, variables, list(withheld.values()), exports)


def _touched(result: JSON) -> list[str]:
    return [*result.get("exported", ()), *result.get("unset", ())]
