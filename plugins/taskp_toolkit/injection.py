"""Refusing a value that would act as code where the author put it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import taskp.shell as shell
from taskp import Parts, Place, Slot, TaskpError

_INERT = re.compile(r"[\w.-]*")
_FOREIGN_CODE = "becomes part of the code"


def refuse_params(parts: Parts, place: Place) -> None:
    """Raise if bash would run a param or capture, or a program such as `python -c` would."""
    _refuse_shell_code(parts, place)
    risky = [
        part if isinstance(part, str) or not _INERT.fullmatch(part.text) else "x" for part in parts
    ]
    if any(isinstance(part, Slot) for part in risky):
        for problem in shell.review(risky, place):
            if _FOREIGN_CODE in problem.message:
                message = f"{_respelt(problem.message)}, where only letters, digits and _.- pass"
                hint = "pass it as an argument of its own, or read its TASKP_INPUT_ variable."
                raise TaskpError(message, place=place, hint=hint)


def refuse_arguments(
    text: str, uses: Sequence[Sequence[int]], arguments: Sequence[str], place: Place
) -> None:
    """Raise if bash would run an argument, as in `$(( $1 ))`."""
    _refuse_shell_code(list(_with_slots(text, uses, arguments)), place)


def _with_slots(
    text: str, uses: Sequence[Sequence[int]], arguments: Sequence[str]
) -> Iterator[str | Slot]:
    """The text with a slot for each plain use of an argument, to be judged and not run."""
    at = 0
    for start, end in uses:
        if found := re.fullmatch(r"\$(\d|[@*])|\$\{(\d+|[@*])(?::?[-?][^{}]*)?\}", text[start:end]):
            name = found[1] or found[2]
            if words := arguments[int(name) - 1 : int(name)] if name.isdigit() else arguments:
                yield text[at:start]
                for index, word in enumerate(words):
                    yield from (" " * bool(index), Slot(name, word))
                at = end
    yield text[at:]


def _refuse_shell_code(parts: Parts, place: Place) -> None:
    try:
        shell.bind(parts)
    except TaskpError as error:
        # The shell's own hints name filters, which tasak.yaml has not.
        hint = "pass it on as an argument, as in: sh -c 'echo \"$1\"' sh VALUE."
        message = _respelt(error.message)
        raise TaskpError(message, place=place, hint=hint * ("plain word" in message)) from None


def _respelt(message: str) -> str:
    return re.sub(r"\{\{(.*?)\}\}", r"${\1}", message, count=1)
