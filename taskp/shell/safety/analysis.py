"""Reads a script with slots once, however many sets of values it is then bound to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from taskp.errors import TaskpError
from taskp.shell.parser.nodes import Findings, Quoting, mark
from taskp.shell.parser.parser import read
from taskp.shell.safety.evaluation import Evaluation
from taskp.slots import Parts, Slot

_REFERENCES: dict[Quoting, str] = {
    "bare": '"${%s?}"',
    "single": "'\"${%s?}\"'",
    "ansi": "'\"${%s?}\"$'",
    # Bash 3.2 would take the `?` for the start of a conditional.
    "arithmetic": "${%s}",
    # Old bash keeps quotes here, and without them new bash gives `&` a meaning. One half is
    # empty in each, since EPOCHSECONDS came with bash 5.
    "replacement": '${%s:0:(BASH_VERSINFO<5)*${#%s}}${EPOCHSECONDS+"${%s?}"}',
}


class Analysis(NamedTuple):
    """A script's text, ready for its marks to be replaced, and what was found in it."""

    text: str
    found: Findings
    evaluation: Evaluation


def marked(parts: Parts) -> tuple[str, list[Slot]]:
    """The script with raw values written in and marks for the others, and the marked slots."""
    pieces: list[str] = []
    slots: list[Slot] = []
    for part in parts:
        if isinstance(part, str) or part.binding == "raw":
            # Binding refuses a NUL. For a preview or a review it must not pass for a mark.
            pieces.append((part if isinstance(part, str) else part.text).replace("\0", "\ufffd"))
        else:
            pieces.append(mark(len(slots)))
            slots.append(part)
    return "".join(pieces), slots


def analyse(
    text: str, slots: Sequence[Slot], *, unquote_heredocs: bool = True, earlier: Sequence[str] = ()
) -> Analysis:
    """Read `text`, as `marked` gave it. `earlier` are definitions that earlier scripts made."""
    shapes = tuple((slot.name, slot.binding == "words") for slot in slots)
    try:
        return _analyse(text, unquote_heredocs, shapes, tuple(earlier))
    except RecursionError:
        raise TaskpError(
            "the script is nested too deeply to check how its values are used",
            place=slots[0].place if slots else None,
            hint="move the inner commands into functions.",
        ) from None


def reference(variable: str, quoting: Quoting) -> str:
    """The text that expands to exactly the variable's value under `quoting`."""
    # With `?`, a function that was exported to another shell fails instead of losing the value.
    return _REFERENCES.get(quoting, "${%s?}").replace("%s", variable)


@lru_cache(maxsize=256)
def _analyse(
    text: str,
    unquote_heredocs: bool,
    shapes: tuple[tuple[str, bool], ...],
    earlier: tuple[str, ...],
) -> Analysis:
    found, edited = read(text, unquote_heredocs=unquote_heredocs)
    return Analysis(
        edited, found, Evaluation([found, *(read(each)[0] for each in earlier)], shapes)
    )
