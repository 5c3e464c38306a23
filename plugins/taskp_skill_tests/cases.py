"""Finding a skill's test files, and reading and checking their cases."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from taskp import (
    JSON,
    Place,
    Problem,
    Skill,
    TaskpError,
    Workspace,
    all_listings,
    did_you_mean,
    digest,
    find_action,
    match_name,
    runnable,
)
from taskp.files import read_text
from taskp.validation import Fault, validate
from taskp.yamlfile import parse_yaml
from taskp_skill_tests import VARIABLE, schema
from taskp_skill_tests.patterns import listed

_OWN_VARIABLES = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME", VARIABLE)
_BUILTINS = (
    r"bash|cd|command|echo|eval|exec|exit|export|false|kill|printf|pwd|read|set|source|test|time"
    r"|trap|true|type|ulimit|umask|unset|wait"
)
_Path = tuple[str, ...]


class Case(NamedTuple):
    """A valid test case."""

    skill: Skill
    """The skill or action that it runs."""
    place: Place
    data: Mapping[str, JSON]
    """Its keys, as `schema.Case` has them."""

    @property
    def name(self) -> str:
        """Its name."""
        return str(self.data["name"])

    @property
    def recording(self) -> Path:
        """Where `--record` saves its model's turns."""
        file = Path(self.place.path)
        words = re.sub(r"\W+", "-", self.name.lower()).strip("-")[:50]
        return file.with_name("recordings") / f"{words}-{digest(file.name, self.name)[:8]}.json"


def can_have_tests(path: Path) -> bool:
    """Only a skill with a folder of its own can: elsewhere, `tests` is the project's."""
    return path.name.lower() == "skill.md"


def case_files(path: Path) -> list[Path]:
    """The test files of the skill that `path` defines."""
    folder = path.with_name("tests")
    names = sorted(os.listdir(folder)) if can_have_tests(path) and folder.is_dir() else []
    return [folder / name for name in names if re.fullmatch(r"(?is)[^.].*\.ya?ml", name)]


def read_cases(skill: Skill) -> tuple[list[Case], list[Problem]]:
    """The valid cases of a whole skill, and what is wrong with its test files."""
    cases: list[Case] = []
    problems: list[Problem] = []
    for path in case_files(skill.path):
        try:
            entries, found = _parse(path, read_text(path))
        except TaskpError as error:
            entries, found = [], list(error.problems)
        problems += found
        for place, data in entries:
            try:
                cases.append(Case(_target(skill, data), place, data))
            except TaskpError as error:
                problems.append(Problem(error.message, place, error.hint))
    return cases, problems


def check_cases(workspace: Workspace, skill: Skill) -> list[Problem]:
    """For `taskp check`, which passes each action of a skill."""
    if skill.action:
        owners = (each for each in all_listings(workspace, skill.name) if each.path == skill.path)
        if not (owner := next(owners, None)):
            return []
        skill = owner.load(False)
    return read_cases(skill)[1]


def _target(skill: Skill, data: JSON) -> Skill:
    names = data["action"].split(":") if "action" in data else []
    skill = runnable(find_action(skill, names))
    inputs = [spec.name for spec in skill.inputs]
    for name in data.get("inputs", ()):
        if match_name(name, inputs) is None:
            raise TaskpError(f'{skill.ref} has no input "{name}"', hint=did_you_mean(name, inputs))
    return skill


@lru_cache(maxsize=64)
def _parse(path: Path, text: str) -> tuple[list[tuple[Place, JSON]], list[Problem]]:
    document = parse_yaml(text, Place(str(path), 1))
    if not (isinstance(document.data, list) and document.data):
        hint = "start each case with `- name:`."
        raise TaskpError("a test file must be a list of cases", place=document.place(""), hint=hint)
    entries, problems, names = [], list(document.warnings), set()
    for number, entry in enumerate(document.data):
        data, faults = validate(schema.Case, entry)
        faults = faults or [*_without_value((), entry), *_faults(data)]
        if not faults and data["name"] in names:
            faults = [Fault(("name",), f'another case here is named "{data["name"]}"')]
        for fault in faults:
            message = re.sub("^the file", "the case", fault.message)
            problems.append(Problem(message, document.place(f"{number}.{fault.key}"), fault.hint))
        if not faults:
            names.add(data["name"])
            entries.append((document.place(str(number)), data))
    return entries, problems


def _without_value(at: _Path, data: JSON) -> Iterator[Fault]:
    """A key that was left unfinished would otherwise count as absent."""
    if data is None:
        yield Fault(at, f"{'.'.join(at)} has no value")
    elif isinstance(data, dict | list) and not (at and at[-1] in ("model", "inputs")):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _without_value((*at, str(key)), value)


def _faults(case: JSON) -> Iterator[Fault]:
    """Mistakes that fit the schema, most of which would let a case pass without testing."""
    if "\0" in _all_text(case):
        yield Fault((), "the case contains a NUL character")
    yield from _outside(("copy",), listed(case.get("copy", [])))
    attempts: list[tuple[_Path, JSON]] = [((), case)]
    if isinstance(resume := case.get("resume", []), list):
        attempts += [(("resume", str(number)), each) for number, each in enumerate(resume)]
    else:
        attempts.append((("resume",), resume))
    stubbed: set[str] = set()
    for at, attempt in attempts:
        yield from _outside((*at, "files"), attempt.get("files", ()))
        for name in attempt.get("env", ()):
            if name in _OWN_VARIABLES or not name or "=" in name:
                yield Fault((*at, "env", name), f'a case cannot set the variable "{name}"')
        for name in attempt.get("stubs", ()):
            stubbed.add(name)
            if re.fullmatch(_BUILTINS, name):
                yield Fault((*at, "stubs", name), f"{name} is part of the shell, and has no stub")
            elif not re.fullmatch(r"\w[\w.+@-]{0,100}", name):
                hint = "put its arguments under `args`. To replace a script, list it under `files`."
                yield Fault((*at, "stubs", name), f'"{name}" is not the name of a command', hint)
        yield from _expectation_faults((*at, "expect"), attempt["expect"], stubbed)


def _expectation_faults(at: _Path, expect: JSON, stubbed: set[str]) -> Iterator[Fault]:
    if not any(value not in ([], {}) or key == "calls" for key, value in expect.items()):
        yield Fault(at, "expect is empty", "say what must happen, such as `status: success`.")
    for key in "calls", "never":
        for pattern in listed(expect.get(key, [])):
            if "*" not in (name := pattern.partition(" ")[0]) and name not in stubbed:
                hint = did_you_mean(name, stubbed) or "only the calls of `stubs` are seen."
                yield Fault((*at, key), f'{key} names "{name}", which has no stub', hint)
    yield from _outside((*at, "files"), expect.get("files", ()))
    texts = {(*at, k): expect[k] for k in ("stdout", "stderr", "error", "prompt") if k in expect}
    texts |= {(*at, "files", name): each for name, each in expect.get("files", {}).items()}
    for path, check in texts.items():
        check = check if isinstance(check, dict) else {"contains": check}
        parts = [listed(check[key]) for key in ("contains", "lacks") if key in check]
        if not check or not all(texts and all(texts) for texts in parts):
            hint = 'for an empty text, write {equals: ""}.'
            yield Fault(path, f"{'.'.join(path)} checks nothing", hint)
        if check.get("exists") is False and len(check) > 1:
            yield Fault(path, "a file that does not exist has no content to check")
        try:
            re.compile(check.get("matches", ""))
        except (re.error, OverflowError, RecursionError) as error:
            yield Fault((*path, "matches"), f"matches is not a regular expression: {error}")


def _outside(at: _Path, names: Sequence[str]) -> Iterator[Fault]:
    for name in names:
        if not name or os.path.isabs(name) or ".." in Path(name).parts:
            yield Fault((*at, name), f'"{name}" is not a path inside the project')


def _all_text(data: JSON) -> str:
    if isinstance(data, dict):
        data = [*data, *data.values()]
    return "".join(map(_all_text, data)) if isinstance(data, list) else str(data)
