"""Durations as people write them: `30s`, `5m`, `1h30m`."""

from __future__ import annotations

import re

from taskp.errors import Place, Problem

DURATION_FORMS = "a duration such as 500ms, 30s, 5m or 2h"
_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(ms|[smhd]) ?"
_LONGEST_MS = 10**12


def parse_duration(text: str, unit: str = "ms") -> int:
    """A duration as a whole number of `unit`, rounded up. A bare number is in that unit.

    Raises ValueError unless it is above zero.
    """
    text = text.strip().lower()
    text += unit if text.isdecimal() else ""
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"is not {DURATION_FORMS}")
    total = sum(round(float(number) * _UNITS[name]) for number, name in re.findall(_PART, text))
    if not 0 < total < _LONGEST_MS:
        raise ValueError("is zero, or too long")
    return -(-total // _UNITS[unit])


def format_duration(milliseconds: int) -> str:
    """The shortest way to write a duration exactly with one unit."""
    name = next(name for name in ("h", "m", "s", "ms") if milliseconds % _UNITS[name] == 0)
    return f"{milliseconds // _UNITS[name]}{name}"


def unit_warnings(written: str, place: Place) -> list[Problem]:
    """A warning if a `timeout` is a bare number so small that its author probably meant seconds."""
    if not re.fullmatch(r"[1-9][0-9]{0,2}", written):
        return []
    message = f"a timeout of {written} means {written} milliseconds"
    hint = f"write {written}s for seconds, or {written}ms."
    return [Problem(message, place, hint, "warning", at_run=True)]
