"""Globs and ignore rules, matched one directory at a time.

A walk carries only the rules that can still match below where it is. So it never enters a
directory in vain, and judges each entry with a single regular expression.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

from taskp import TaskpError

ALTERNATIVE_LIMIT = 256
_BRACES = re.compile(r"\\.|\{((?:\\.|[^{}\\,])*+(?:,(?:\\.|[^{}\\,])*+)+)\}", re.S)


class Rule(NamedTuple):
    """One pattern, as the segments of a path that are still to be matched."""

    segments: tuple[str, ...]
    negated: bool = False
    only_directories: bool = False

    @classmethod
    def of(cls, pattern: str, negated: bool = False, only_directories: bool = False) -> Rule:
        """The rule for a pattern that starts in the current directory."""
        segments: list[str] = []
        for segment in pattern.split("/"):
            if segment not in ("", ".") and not (segment == "**" and segments[-1:] == ["**"]):
                segments.append(segment)
        if segments[-1:] == ["**"]:
            segments.append("*")
        return cls(tuple(segments or [""]), negated, only_directories)


class Rules:
    """The rules in force in one directory. Of those that match, the last decides."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.rules = tuple(rules)
        self._judges = _judges(self.rules)

    def matches(self, name: str, is_directory: bool = False) -> bool:
        """Whether they pick an entry of this directory."""
        expression, negated = self._judges[is_directory]
        found = expression.match(name)
        return found is not None and not negated[(found.lastindex or 0) - 1]

    def below(self, name: str) -> Rules:
        """The rules in force in a subdirectory."""
        inner: list[Rule] = []
        for rule in self.rules:
            rest = rule.segments
            if rest[0] == "**":
                inner.append(rule)
                rest = rest[1:]
            if len(rest) > 1 and re.match(_expression(rest[0]), name):
                inner.append(rule._replace(segments=rest[1:]))
        # Of two equal rules the later one counts.
        unique = tuple(reversed(dict.fromkeys(reversed(inner))))
        return self if unique == self.rules else Rules(unique)


def matches_path(pattern: str, path: str) -> bool:
    """Whether a glob matches the whole of a file's path."""
    rules = Rules(map(Rule.of, expand_braces(pattern)))
    *directories, name = path.lstrip("/").split("/")
    for directory in directories:
        rules = rules.below(directory)
    return rules.matches(name)


def ignore_rules(text: str) -> Iterator[Rule]:
    """The rules of a .gitignore."""
    for line in text.split("\n"):
        pattern = line.rstrip(" ")
        if pattern.endswith("\\") and pattern != line:
            pattern += " "
        if pattern.strip("!/") and not pattern.startswith("#"):
            negated, pattern = pattern.startswith("!"), pattern.removeprefix("!")
            anywhere = "/" not in pattern.removesuffix("/")
            yield Rule.of(("**/" if anywhere else "") + pattern, negated, pattern.endswith("/"))


def escape(text: str) -> str:
    """A glob that matches only `text`."""
    return re.sub(r"[][*?{},\\]", r"\\\g<0>", text)


def expand_braces(pattern: str) -> list[str]:
    """`*.{py,md}` as `*.py` and `*.md`."""
    done, pending = [], [pattern]
    while pending:
        pattern = pending.pop()
        if group := next((found for found in _BRACES.finditer(pattern) if found[1]), None):
            options = re.findall(r"((?:\\.|[^,\\])*),", f"{group[1]},", re.S)
            pending += [pattern[: group.start()] + o + pattern[group.end() :] for o in options]
        else:
            done.append(pattern)
        if len(done) + len(pending) > ALTERNATIVE_LIMIT:
            raise TaskpError(f"the braces make more than {ALTERNATIVE_LIMIT} patterns")
    return list(dict.fromkeys(reversed(done)))


def split_start(pattern: str) -> tuple[str, str]:
    """The directory that a glob spells out, and the glob for what lies below it."""
    start = re.match(r"(?:(?:\\[^/]|[^*?[\\/])*+/)*+", pattern)
    assert start
    return re.sub(r"\\(.)", r"\1", start[0]) or ".", pattern[start.end() :] or "*"


@lru_cache(maxsize=4096)
def _expression(segment: str) -> str:
    def for_fnmatch(found: re.Match[str]) -> str:
        if (escaped := found[1]) is not None:
            return f"[{escaped}]" if escaped in "*?[" else escaped
        return re.sub(r"^\[\^", "[!", found[0])

    return translate(re.sub(r"\\(.)|\[[!^]?+\]?+[^]]*+\]", for_fnmatch, segment))


@lru_cache(maxsize=256)
def _judges(rules: tuple[Rule, ...]) -> list[tuple[re.Pattern[str], list[bool]]]:
    """For files and for directories: an expression with a group for each rule, last rule first."""
    here = [rule for rule in reversed(rules) if rule.segments[:-1] in ((), ("**",))]
    return [
        (
            re.compile("|".join(f"({_expression(r.segments[-1])})" for r in chosen) or "(?!)"),
            [rule.negated for rule in chosen],
        )
        for chosen in ([rule for rule in here if not rule.only_directories], here)
    ]
