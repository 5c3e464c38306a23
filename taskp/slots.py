"""Rendered text in which values still travel beside the author's words, not in them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from taskp.errors import Place

MASK = "********"
"""What is shown in place of a secret."""
INPUT_PREFIX = "TASKP_INPUT_"

Binding = Literal["word", "words", "quote", "raw"]


@lru_cache(maxsize=4096)  # Asked for each value, for each step.
def input_variable(name: str) -> str:
    """The environment variable that carries an input to steps."""
    return INPUT_PREFIX + re.sub(r"\W", "_", name).upper()


class Slot(NamedTuple):
    """A value at its place in a text.

    `binding` says how a shell gets it: as one `word`, split on white space into `words`,
    shell-`quote`d for a second shell, or as `raw` code.
    """

    name: str
    """The variable."""
    text: str
    """Its value."""
    binding: Binding = "word"
    """How a shell receives it."""
    secret: bool = False
    """It is masked wherever it is shown."""
    place: Place | None = None
    """Where the template uses it."""
    spelling: str = ""
    """How its author wrote it, for messages, if that is not `{{name}}`."""


Parts = Sequence[str | Slot]
"""Rendered text: the author's strings, and a Slot for each value."""


def is_harmless(text: str) -> bool:
    """Whether `text` cannot act as code, wherever a script's variables and files take it."""
    return bool(re.fullmatch(r"(?!-|.*--)[\w.-]*", text))


def plain_text(parts: Parts) -> str:
    """The parts as prose for a person or a model, with secrets masked."""
    return "".join(part if isinstance(part, str) else _shown(part) for part in parts)


def _shown(slot: Slot) -> str:
    if slot.secret:
        return MASK
    if slot.binding == "quote":
        import shlex

        return shlex.quote(slot.text)
    return slot.text
