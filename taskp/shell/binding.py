"""Turns text and slots into a script that refers to its values by variable."""

from __future__ import annotations

import os
from typing import NamedTuple

from taskp.errors import TaskpError
from taskp.slots import Parts, Slot

PREFIX = "_taskp_"


class Script(NamedTuple):
    """Bash code, and the shell variables that it expects: a text each, or an array of words.

    `secret` says that the code itself contains a secret.
    """

    text: str
    """The bash code."""
    variables: tuple[tuple[str, str | tuple[str, ...]], ...] = ()
    """The name and value of each variable that it expects."""
    secret: bool = False
    """The code itself contains a secret."""

    def __repr__(self) -> str:
        return f"<Script of {len(self.text)} characters with {len(self.variables)} variables>"


def bind(parts: Parts) -> Script:
    """The script in which each slot's value arrives byte for byte.

    Raises TaskpError for a value that could act as code where it is.
    """
    slots = [part for part in parts if isinstance(part, Slot)]
    for part in parts:
        _refuse_unsendable(part)
    secret = any(slot.secret and slot.binding == "raw" for slot in slots)
    if all(slot.binding == "raw" for slot in slots):
        return Script("".join(p if isinstance(p, str) else p.text for p in parts), secret=secret)
    return _with_variables(parts, secret)


def delivered(slot: Slot) -> str:
    """The text that a slot stands for where it is not split into words."""
    if slot.binding == "quote":
        import shlex

        return shlex.quote(slot.text)
    return " ".join(slot.text.split()) if slot.binding == "words" else slot.text


def _with_variables(parts: Parts, secret: bool) -> Script:
    from taskp.shell.parser.nodes import SLOT
    from taskp.shell.safety.analysis import analyse, marked, reference
    from taskp.shell.safety.tracker import refuse_harmful, unpadded

    text, slots = marked(parts)
    analysis = analyse(text, slots)
    slots = unpadded(slots, analysis.evaluation.graph)
    refuse_harmful(analysis, slots)
    variables: list[tuple[str, str | tuple[str, ...]]] = []
    names: dict[tuple[str, str, bool], str] = {}
    fills: list[str] = []
    for number, slot in enumerate(slots):
        quoting = analysis.found.sites[number].quoting
        if quoting in ("comment", "inline"):
            fills.append(delivered(slot) if quoting == "inline" else "")
            secret |= slot.secret and quoting == "inline"
            continue
        split = slot.binding == "words" and quoting == "bare"
        if (key := (slot.text, slot.binding, split)) not in names:
            names[key] = f"{PREFIX}{len(names)}"
            variables.append((names[key], tuple(slot.text.split()) if split else delivered(slot)))
        name = names[key]
        # Before bash 4.4, `set -u` takes an empty array for an unset one.
        fills.append(f'${{{name}[@]+"${{{name}[@]}}"}}' if split else reference(name, quoting))
    text = SLOT.sub(lambda match: fills[int(match[1])], analysis.text)
    return Script(text, tuple(variables), secret)


def _refuse_unsendable(part: str | Slot) -> None:
    if isinstance(part, str):
        text, subject, place = part, "the script", None
    else:
        text, subject, place = part.text, f'the value of "{part.name}"', part.place
    if "\0" in text:
        raise TaskpError(
            f"{subject} contains a NUL byte, which bash does not support",
            place=place,
            hint="pass binary data as the path of a file, or encode it as base64.",
        )
    try:
        text.isascii() or os.fsencode(text)
    except UnicodeEncodeError as error:
        raise TaskpError(
            f"{subject} contains a character that {error.encoding} cannot encode",
            place=place,
            hint="check that the text is not truncated, and that the locale uses UTF-8.",
        ) from None
