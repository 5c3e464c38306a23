"""What a template writes, kept in a form that still tells the author's text from values."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple

from taskp import Value


class Printed(NamedTuple):
    """What one expression wrote, with the variables that it reads (None: they are not known)."""

    text: str
    binding: str = ""
    names: tuple[str, ...] | None = None
    line: int = 0


class Fragment(str):
    """Output of a template. Any change to it gives an ordinary string, which is a value."""

    _pieces: tuple[str | Printed, ...]

    def __str__(self) -> str:
        # Jinja calls str() on all output, which would otherwise drop the pieces.
        return self


class Text(str):
    """The text of an input or capture. As in the default syntax, "false" counts as false."""

    def __bool__(self) -> bool:
        return self not in ("", "false")


class LeftOut(str):
    """An optional input that was not given."""


def fragment(*pieces: str | Printed) -> Fragment:
    """Output made of the author's text and of values."""
    whole = Fragment("".join(map(_flat, pieces)))
    whole._pieces = pieces
    return whole


def pieces_of(outputs: Iterable[object]) -> list[str | Printed]:
    """The pieces of `outputs`. Whatever is not a fragment counts as a value."""
    return [
        piece
        for output in outputs
        for piece in (
            output._pieces if isinstance(output, Fragment) else [Printed(as_text(output))]
        )
    ]


def variable(value: Value) -> object:
    """What a template sees of `value`. A number prints as it was typed."""
    if value.data is None:
        return Text(value.text) if value.text else LeftOut()
    if type(value.data) in (int, float):
        return type("number", (type(value.data),), {"__str__": lambda _: value.text})(value.data)
    return Text(value.data) if isinstance(value.data, str) else value.data


def as_text(result: Any) -> str:
    """The text of an expression's result."""
    if result is None:
        return ""
    if isinstance(result, bool | list | tuple | dict):
        return json.dumps(result, ensure_ascii=False, default=str)
    return "".join(str(result))


def _flat(piece: str | Printed) -> str:
    if isinstance(piece, str):
        return piece
    return shlex.quote(piece.text) if piece.binding == "quote" else piece.text
