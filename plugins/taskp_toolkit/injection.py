"""Refusing a value that would act as code where the author put it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import taskp.shell as shell
from taskp import Parts, Place, Slot, TaskpError


def refuse_params(parts: Parts, place: Place) -> None:
    """Raise if bash would run a param or capture, or a program such as `python -c` would."""
    _refuse_direct(parts, place)
    for use in shell.indirect_code(parts):
        _refuse_unless_inert(use, place)


def refuse_arguments(
    text: str, uses: Sequence[Sequence[int]], arguments: Sequence[str], place: Place
) -> None:
    """The same for arguments, but that one may be a whole program, as in `jq "$1"`."""
    _refuse_direct(parts := list(_with_slots(text, uses, arguments)), place)
    for use in shell.indirect_code(parts):
        if not use.is_whole:
            _refuse_unless_inert(use, place)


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


def _refuse_direct(parts: Parts, place: Place) -> None:
    try:
        shell.bind(parts)
    except TaskpError as error:
        # The shell's own words are for `{{name}}` and its filters, which tasak.yaml has not.
        message = re.sub(r"\{\{(.*?)\}\}", r"${\1}", error.message, count=1)
        hint = "pass it on as an argument, as in: sh -c 'echo \"$1\"' sh VALUE."
        raise TaskpError(message, place=place, hint=hint * ("plain word" in message)) from None


def _refuse_unless_inert(use: shell.CodeUse, place: Place) -> None:
    signs = "_.-" if use.is_foreign else "_./:@+,-"
    if not re.fullmatch(rf"[\w{signs}]*", use.slot.text):
        rule = f"only letters, digits and {signs} pass"
        raise TaskpError(
            f"${{{use.slot.name}}} reaches {use.where}, where {rule}",
            place=place,
            hint="pass it as an argument of its own, or in an environment variable.",
        )
