"""The outcomes of cases for a terminal, as JSON and as JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from taskp import JSON, Place
from taskp.cli import STDOUT, duration, harmless, paint
from taskp_skill_tests.cases import Case
from taskp_skill_tests.coverage import Part

_CALLS_SHOWN = 40
_STDERR_LINES = 15
_NOT_XML = "[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"


def case_json(case: Case, outcome: JSON, cwd: str) -> JSON:
    """A case's entry in `--json`, from which the other reports are made."""
    return {
        "skill": case.skill.ref,
        "name": outcome["name"],
        **_place_json(case.place, cwd),
        "status": "failed" if outcome["failures"] else "passed",
        **{key: outcome[key] for key in ("duration_ms", "failures", "calls", "stderr")},
    }


def coverage_json(parts: Sequence[Part], cwd: str) -> JSON:
    """The `coverage` of `--json`."""
    missed = [
        {"skill": part.skill, "kind": part.kind, "title": part.title} | _place_json(part.place, cwd)
        for part in parts
        if not part.reached
    ]
    return {"total": len(parts), "reached": len(parts) - len(missed), "missed": missed}


def case_text(entry: JSON) -> str:
    """One line for a case, with the details below it if it failed."""
    mark = paint("✗", "red", STDOUT) if entry["failures"] else paint("✓", "green", STDOUT)
    name = harmless(" ".join(f"{entry['skill']}: {entry['name']}".split()))
    time = paint(f"({duration(entry['duration_ms'])})", "dim", STDOUT)
    line = f"{mark} {name} {time}"
    return f"{line}\n{indent(harmless(_details(entry)), '    ')}" if entry["failures"] else line


def coverage_text(coverage: JSON) -> str:
    """How much was reached, and each part that was not."""
    lines = [f"Reached {coverage['reached']} of {coverage['total']} steps, undo steps and hooks."]
    if coverage["missed"]:
        lines.append("Not reached:")
    lines += [
        f"  {Place(part['path'], part['line'] or 0)}  {part['skill']}: {part['title']}"
        for part in coverage["missed"]
    ]
    return harmless("\n".join(lines))


def junit_xml(entries: Sequence[JSON]) -> bytes:
    """A `testsuite` for each skill."""
    from xml.etree import ElementTree

    def add(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {k: _xml_text(v) for k, v in values.items()})

    def totals(entries: Sequence[JSON]) -> dict[str, str]:
        return {
            "tests": str(len(entries)),
            "failures": str(sum(bool(entry["failures"]) for entry in entries)),
            "errors": "0",
            "time": f"{sum(entry['duration_ms'] for entry in entries) / 1000:.3f}",
        }

    root = ElementTree.Element("testsuites", {"name": "taskp", **totals(entries)})
    by_skill: dict[str, list[JSON]] = {}
    for entry in entries:
        by_skill.setdefault(entry["skill"], []).append(entry)
    for skill, own in by_skill.items():
        suite = add(root, "testsuite", name=skill, **totals(own))
        for entry in own:
            place = {"file": entry["path"], "line": entry["line"], "time": totals([entry])["time"]}
            element = add(suite, "testcase", classname=skill, name=entry["name"], **place)
            for first in entry["failures"][:1]:
                expected = f": expected {first['expected']}" if first["expected"] else ""
                message = f"{first['what']}{expected}".partition("\n")[0]
                add(element, "failure", message=message).text = _xml_text(_details(entry))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _details(entry: JSON) -> str:
    return "\n".join([f"{entry['path']}:{entry['line']}", *_detail_lines(entry)])


def _detail_lines(entry: JSON) -> Iterator[str]:
    for failure in entry["failures"]:
        yield _hanging(failure["what"], 2)
        if failure["expected"] is not None:
            yield f"  expected  {_hanging(failure['expected'], 12)}"
            yield f"  got       {_hanging(failure['got'], 12) or '(nothing)'}"
    calls = entry["calls"]
    yield "calls made" if calls else "no calls of stubs were made"
    yield from (f"  {_hanging(call, 4)}" for call in calls[:_CALLS_SHOWN])
    if len(calls) > _CALLS_SHOWN:
        yield f"  and {len(calls) - _CALLS_SHOWN} more"
    if lines := entry["stderr"].splitlines()[-_STDERR_LINES:]:
        yield from ["stderr", *(f"  {line}" for line in lines)]


def _hanging(text: str, width: int) -> str:
    return text.rstrip("\n").replace("\n", "\n" + " " * width)


def _place_json(place: Place, cwd: str) -> dict[str, JSON]:
    return {"path": place.path.removeprefix(f"{cwd}/"), "line": place.line or None}


def _xml_text(value: object) -> str:
    """XML cannot contain most control characters, even escaped."""
    return re.sub(_NOT_XML, lambda found: found[0].encode("unicode_escape").decode(), str(value))
