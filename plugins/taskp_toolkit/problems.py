"""Collecting what is wrong with one part of a tasak.yaml, by key."""

from __future__ import annotations

from typing import Any

from taskp import JSON, Problem
from taskp.validation import validate
from taskp.yamlfile import Document


class Problems:
    """The problems of one app, or of a file's head."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.problems: list[Problem] = []

    @property
    def has_errors(self) -> bool:
        """Whether any is more than a warning."""
        return any(problem.severity == "error" for problem in self.problems)

    def line(self, key: str) -> int:
        """Where a dotted key is."""
        return self._document.place(key).line

    def error(self, key: str, message: str, hint: str | None = None) -> None:
        """Note an error at a dotted key."""
        self.problems.append(Problem(message, self._document.place(key), hint))

    def warn(self, key: str, message: str) -> None:
        """Note something that has no effect."""
        self.problems.append(Problem(message, self._document.place(key), severity="warning"))

    def validate(self, annotation: Any, data: JSON, *path: str) -> JSON:
        """TASAK ignores unknown keys, so only one that looks like a typo is an error here.

        So is any in a backend: a step must not run without its `cwd` or `confirm`.
        """
        valid, faults = validate(annotation, data, path)
        for fault, problem in zip(faults, self._document.problems(faults), strict=True):
            ignored = fault.unknown and not (fault.suggestion or "backend" in fault.path[1:-1])
            self.problems.append(problem._replace(severity="warning") if ignored else problem)
        return valid
