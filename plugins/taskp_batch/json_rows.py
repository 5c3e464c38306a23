"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from collections.abc import Iterator

from taskp import JSON, as_text
from taskp_batch.columns import Columns


class _Fraction(float):
    """Remembers how it was written, so that version 1.10 does not become 1.1."""

    def __init__(self, text: str) -> None:
        self.text = text


class _Object(dict[str, JSON]):
    """Remembers a key that came twice."""

    def __init__(self, pairs: list[tuple[str, JSON]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


_decode = json.JSONDecoder(parse_float=_Fraction, object_pairs_hook=_Object).decode


def read_json_lines(lines: Iterator[str], start: int, columns: Columns) -> None:
    """Add the rows of `lines`, the first of which is line `start`."""
    for number, line in enumerate(lines, start):
        if not (text := line.strip()):
            continue
        try:
            found = _decode(text)
            fault = None if isinstance(found, _Object) else "this line is not a JSON object"
        except (ValueError, RecursionError) as error:
            fault = f"this line is not a JSON object: {getattr(error, 'msg', error)}"
        if not fault:
            names = columns.resolve((key for key, _ in found.pairs), number, "key")
            given = zip(names, (value for _, value in found.pairs), strict=True)
            columns.rows.add(number, {n: _text(v) for n, v in given if n and v is not None})
        elif number == start and (text == "{" or text.startswith("[")):
            hint = f"`jq -c '{'.' if text == '{' else '.[]'}'` writes one object a line."
            return columns.faults.add(number, "this is JSON, but not JSON Lines", hint)
        else:
            columns.faults.add(number, fault, 'write one object a line, as in {"name": "value"}.')
    return columns.judge_unknown()


def _text(value: JSON) -> str:
    return value.text if isinstance(value, _Fraction) else as_text(value)
