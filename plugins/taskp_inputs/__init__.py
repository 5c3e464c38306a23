"""The standard input types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from taskp import InputType, hookimpl, lazy


@hookimpl
def taskp_input_types() -> Iterator[InputType]:
    def parser(name: str) -> Any:
        return lazy(f"taskp_inputs.parsers:{name}")

    yield InputType(name="text")
    yield InputType(name="textarea", widget="lines")
    yield InputType(name="select", widget="choice")
    yield InputType(name="password", secret=True)
    yield InputType(name="path", widget="path", parse=parser("path"))
    yield InputType(name="number", parse=parser("number"), schema={"type": "number"})
    yield InputType(name="integer", parse=parser("integer"), schema={"type": "integer"})
    yield InputType(name="json", parse=parser("json_value"), schema={})
    yield InputType(
        name="confirm",
        widget="toggle",
        parse=parser("confirm"),
        schema={"type": "boolean"},
        empty="false",
    )
