"""Comparing what an attempt did with its `expect`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taskp import JSON
from taskp_skill_tests.patterns import fits, listed
from taskp_skill_tests.stubs import Call

_WORDING = {
    "contains": "text that contains",
    "lacks": "text without",
    "equals": "exactly",
    "matches": "a match for",
}


class Failure(NamedTuple):
    """One way in which a case went wrong."""

    what: str
    """The key of `expect`, or a whole message if nothing in particular was expected."""
    expected: str | None = None
    got: str | None = None


class Observed(NamedTuple):
    """What an attempt did."""

    status: str
    exit: int
    mishap: str
    """What a case must expect by `error`, since its status alone could hide it; or empty."""
    texts: Mapping[str, str]
    """`stdout`, `stderr`, `error` and `prompt`."""
    calls: Sequence[Call]
    truncated: Sequence[str]
    """The `texts` of which only the end was kept."""


def failures(expect: JSON, seen: Observed, project: Path) -> Iterator[Failure]:
    """Every expectation that is not met."""
    for line in dict.fromkeys(call.line for call in seen.calls if not call.answered):
        yield Failure("stubs", "a rule that fits each call", line)
    error = seen.texts["error"]
    wanted = expect.get("error", {})
    names_error = not isinstance(wanted, dict) or bool(wanted.keys() - {"lacks"})
    status = expect.get("status", None if names_error or "exit" in expect else "success")
    if status and status != seen.status:
        yield Failure("status", status, f"{seen.status}: {error}" if error else seen.status)
    elif seen.mishap and not names_error and all(call.answered for call in seen.calls):
        # A test of a failing step must not pass because of a missing input or program.
        yield Failure("status", f"{seen.mishap}, or else `error` under expect", error)
    if expect.get("exit", seen.exit) != seen.exit:
        yield Failure("exit", str(expect["exit"]), str(seen.exit))
    yield from _call_failures(expect, [call.line for call in seen.calls])
    for key, text in seen.texts.items():
        check = expect.get(key, {})
        if key in seen.truncated and isinstance(check, dict) and "lacks" in check:
            yield Failure(key, "output that is short enough to search whole", "only its end")
        yield from _text_failures(key, check, text)
    for name, check in expect.get("files", {}).items():
        yield from _file_failures(f"files: {name}", check, project / name)


def _call_failures(expect: JSON, lines: Sequence[str]) -> Iterator[Failure]:
    if expect.get("calls") == [] and lines:
        yield Failure("calls", "none", lines[0])
    rest, after = iter(lines), ""
    for pattern in listed(expect.get("calls", [])):
        if not any(fits(pattern, line) for line in rest):
            is_early = any(fits(pattern, line) for line in lines)
            yield Failure("calls", pattern + after, "only earlier" if is_early else "no such call")
            break
        after = f", after {pattern}"
    for pattern in listed(expect.get("never", [])):
        for line in [line for line in lines if fits(pattern, line)][:1]:
            yield Failure("never", f"no call like {pattern}", line)


def _file_failures(what: str, check: JSON, path: Path) -> Iterator[Failure]:
    check = dict(check) if isinstance(check, dict) else {"contains": check}
    must_exist, exists = check.pop("exists", True), path.exists() or path.is_symlink()
    if must_exist != exists:
        yield Failure(
            what, *(("no such file", "it exists") if exists else ("it exists", "missing"))
        )
    elif check and not path.is_file():
        yield Failure(what, "a regular file", "something else")
    elif check:
        yield from _text_failures(what, check, path.read_bytes().decode(errors="replace"))


def _text_failures(what: str, check: JSON, text: str) -> Iterator[Failure]:
    for form, values in (check if isinstance(check, dict) else {"contains": check}).items():
        for value in listed(values):
            if not _holds(form, value, text):
                yield Failure(what, f"{_WORDING[form]}: {value}", text)


def _holds(form: str, value: str, text: str) -> bool:
    if form == "equals":
        return text.removesuffix("\n") == value.removesuffix("\n")
    if form == "matches":
        return bool(re.search(value, text, re.MULTILINE))
    return (value in text) == (form == "contains")
