"""Parsing and validating config.toml files, which the cache usually spares us."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from taskp.errors import ExitCode, Place, Problem, TaskpError, did_you_mean
from taskp.files import no_break_space
from taskp.names import match_name
from taskp.plugin.types import ConfigKey
from taskp.project.config_keys import CORE_KEYS, config_keys, config_path, merge
from taskp.project.scope import Scope
from taskp.records import JSON
from taskp.validation import Fault, KeyPath, unknown_key, validate

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace


def parse_files(
    workspace: Workspace, texts: Sequence[tuple[Scope, str]]
) -> tuple[list[dict[str, JSON]], list[str]]:
    """Each file's values by dotted key, and warnings. Raises TaskpError with every error."""
    keys = config_keys(workspace)
    files = [_File(config_path(scope), text, keys) for scope, text in texts]
    absent = workspace.plugins.absent()
    problems: list[Problem] = []
    warnings: list[str] = []
    for (scope, _), file in zip(texts, files, strict=True):
        for fault in file.unknown_keys:
            # A plugin that is off cannot say which keys are its own.
            if absent:
                warnings.append(f"{file.place(fault.path)}: {fault.message} is ignored. {absent}")
            else:
                file.faults.append(fault)
        problems += [file.problem(fault) for fault in file.faults if not fault.missing]
        for name in [name for name in file.values if keys[name].user_only]:
            if scope.kind != "global":
                del file.values[name]
                place = file.place(tuple(name.split(".")))
                warnings.append(f"{place}: {name} is ignored; only ~/.taskp/config.toml can set it")
    # A table may be spread over several files, so only the merged one can lack a key.
    for name, key in keys.items() if not problems else ():
        if holders := [file for file in files if name in file.values]:
            merged = merge(key, [file.values[name] for file in holders])
            for fault in validate(key.type, merged, tuple(name.split(".")))[1]:
                holder = next((f for f in holders if fault in f.faults), holders[0])
                problems.append(holder.problem(fault))
    if problems:
        raise TaskpError.of(problems, ExitCode.CONFIG)
    return [file.values for file in files], warnings


def parse_plugins_table(path: Path, text: str) -> dict[str, JSON]:
    """The values under `[plugins]`. Other tables wait until their plugins have loaded."""
    file = _File(path, text, {key.name: key for key in CORE_KEYS if key.user_only})
    if faults := [fault for fault in file.faults if not fault.unknown]:
        raise TaskpError.of([file.problem(fault) for fault in faults], ExitCode.CONFIG)
    return file.values


class _File:
    def __init__(self, path: Path, text: str, keys: Mapping[str, ConfigKey]) -> None:
        self.path, self.text, self.keys = path, text, keys
        self.values: dict[str, JSON] = {}
        self.faults: list[Fault] = []
        self.unknown_keys: list[Fault] = []
        """Unknown keys that are not a typo for a known one."""
        try:
            self.read(tomllib.loads(text), "", ())
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            if pasted := no_break_space(text, Place(str(path), 1)):
                raise TaskpError.of([pasted], ExitCode.CONFIG) from None
            reason, _, where = str(error).partition(" (at ")
            line = re.match(r"line (\d+)", where)
            place = Place(str(path), int(line[1]) if line else text.rstrip().count("\n") + 1)
            hint = None
            if "Invalid value" in reason:
                hint = 'text needs straight quotes: key = "text".'
            elif reason.startswith("Cannot declare"):
                hint = "this table is already above; move these keys there and drop this header."
            message = f"invalid TOML: {reason}"
            raise TaskpError(message, code=ExitCode.CONFIG, place=place, hint=hint) from None

    def read(self, table: Mapping[str, JSON], prefix: str, path: KeyPath) -> None:
        names = {k.removeprefix(prefix).split(".")[0] for k in self.keys if k.startswith(prefix)}
        for typed, data in table.items():
            here = (*path, typed)
            if (name := match_name(typed, names)) is None:
                faults = self.faults if did_you_mean(typed, names) else self.unknown_keys
                faults.append(unknown_key(here, names))
            elif prefix + name in self.values:
                self.faults.append(Fault(here, f'"{prefix + name}" is given twice'))
            elif key := self.keys.get(prefix + name):
                self.values[key.name], faults = validate(key.type, data, here)
                self.faults += faults
            elif isinstance(data, dict):
                self.read(data, f"{prefix}{name}.", here)
            else:
                self.faults.append(Fault(here, f"{'.'.join(here)} must be a table"))

    def problem(self, fault: Fault) -> Problem:
        return Problem(fault.message, self.place(fault.path), fault.hint)

    def place(self, path: KeyPath) -> Place:
        """The line that shares the most of `path`; tomllib keeps no positions."""
        wanted = [part.lower() for part in path]
        table: list[str] = []
        best = (0, 0)
        for number, line in enumerate(self.text.lower().split("\n"), 1):
            if header := re.match(r"\s*\[+([^\]=,]+)\]+\s*(#|$)", line):
                found = table = _key_parts(header[1])
            elif entry := re.match(r"\s*([^#=\[]+)=", line):
                found = table + _key_parts(entry[1])
            else:
                continue
            shared = min(len(found), len(wanted))
            if found[:shared] == wanted[:shared] and shared > best[0]:
                best = (shared, number)
        return Place(str(self.path), best[1])


def _key_parts(key: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(r"""[\w-]+|"[^"]*"|'[^']*'""", key)]
