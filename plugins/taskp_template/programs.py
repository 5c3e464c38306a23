"""Fences in another language. Their code is not a template: it reads its values from `inputs`."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from taskp import RESERVED, Step

_READ = re.compile(
    r"""\binputs\b(?:(?:\[|\.get\()\s*(["'])(?P<key>[\w-]+)\1|\.(?P<field>\w+)\b(?!\())?"""
)


def with_code(step: Step, known: Collection[str]) -> Step:
    """`step` with its code as its template's text, waiting for the values that the code reads."""
    written, line = step.data["code"], step.place.line if step.place else 0
    names = dict(step.template.names)
    for read in _READ.finditer(written):
        name = read["key"] or read["field"]
        # Any other use, such as a loop over `inputs`, may read them all.
        for each in [name] if name else known:
            if each in known or each in RESERVED:
                names.setdefault(each, line)
    return replace(
        step,
        template=step.template._replace(names=names, text=written),
        data={**step.data, "code": written.replace("\\{{", "{{")},
    )
