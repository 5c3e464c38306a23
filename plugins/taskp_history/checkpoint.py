"""The private checkpoint: the values that a resume needs and that history must not contain.

A top-level run has a folder, with one JSON Lines file for each run in it that has something to
save. The folder is deleted when that run succeeds, and after seven days. No secret enters it.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from taskp import JSON, Run, Step, StepResult, Workspace, is_secret_variable
from taskp.files import make_private_directory
from taskp.shell import Variable
from taskp_history.fingerprints import entry_fingerprint, text_fingerprint, variable_fingerprint
from taskp_history.journal import Journal, read_entries, replace_lines
from taskp_history.store import checkpoints_folder
from taskp_history.usage import (
    TARGET_VARIABLES,
    Readers,
    assigned_names,
    environment_names,
    hook_scripts,
)

LIFETIME_SECONDS = 7 * 24 * 60 * 60
EXPIRY_INTERVAL_SECONDS = 60 * 60
LASTING = ".lasting"
"""Ends the name of a file that outlives the run's success."""


def exported(name: str, text: str) -> Variable:
    """An environment variable, flagged if it looks like a credential."""
    return Variable(name, text, exported=True, secret=is_secret_variable(name, text))


class Checkpoint:
    """The writing end of one run's checkpoint. Its methods raise OSError."""

    def __init__(self, run: Run, root: str, mask: Callable[[str], str]) -> None:
        self._run, self._mask = run, mask
        self._folder = checkpoints_folder(run.workspace) / root
        self._files: dict[str, Journal] = {}
        self._readers: Readers | None = None

    def save_start(self, steps: Sequence[Step], given: Sequence[str], *, always: bool) -> bool:
        """Save what the steps start from. Returns whether there was anything.

        `given` are the variables that `--set` gave in place of a step that was left out.
        """
        run, env = self._run, self._run.workspace.env
        names = environment_names(steps).union(TARGET_VARIABLES)
        # After `TENANT=x taskp run child`, the child's undo must act on x too.
        for _, path in run.lineage.skills if any(step.undo for step in steps) else ():
            with suppress(OSError):
                names |= assigned_names(Path(path).read_text(errors="replace"))
        names &= env.keys()
        hidden = {name: v.text for name, v in run.values.items() if self._is_hidden(v.text)}
        entry = {
            "environment": [self._withheld_if_secret(exported(name, env[name])) for name in names],
            "given": given,
            "values": self._fingerprints(hidden),
            "settings": self._fingerprints(run.env),
            "variables": [self._variable(each, -1) for each in run.variables.base],
        }
        if is_saved := always or any(entry.values()):
            self._append({"type": "start"} | entry)
        return is_saved

    def save_step(self, key: str, result: StepResult, output: str | None) -> JSON:
        """Save what a step left behind, if anything. Returns the entry, or None."""
        run, step = self._run, self._run.steps[result.index]
        entry: dict[str, JSON] = {}
        if result.changes:
            self._note_functions(result.changes)
            entry["variables"] = [self._variable(each, result.index) for each in result.changes]
        if step.capture and result.status == "success":
            text = run.values[step.capture].text
            if step.secret or self._is_hidden(text):
                entry["capture"] = text_fingerprint(run.workspace, text)
        if output and not self._is_hidden(output):
            entry["output"] = output
        if entry:
            self._append({"type": "step", "key": key} | entry)
        return entry or None

    def save_private(self, plugin: str, slot: str, data: JSON, *, lasting: bool) -> None:
        """Save a plugin's data, masked."""
        entry = {"type": "private", "plugin": plugin, "slot": slot, "data": data}
        self._append(self._scrubbed(entry), LASTING if lasting else "")

    def scrub(self, needles: Collection[bytes]) -> None:
        """Take what is now known to be secret out of the lines that contain one of `needles`."""
        for suffix in ("", LASTING):
            with suppress(FileNotFoundError, ValueError):
                stored = (self._folder / f"{self._run.id}{suffix}").read_bytes()
                if (scrubbed := replace_lines(stored, needles, self._scrubbed)) != stored:
                    self._file(suffix).write_lines(scrubbed)

    def flush(self) -> None:
        """Wait until it is on the disk."""
        for file in self._files.values():
            file.flush()

    def close(self) -> None:
        """Close its files."""
        for file in self._files.values():
            file.close()

    def _variable(self, variable: Variable, index: int) -> JSON:
        run = self._run
        if variable.kind in ("unset", "unavailable"):
            return variable.to_json()
        if variable.kind != "directory" and not variable.exported and index >= 0:
            if self._readers is None:
                functions = (each.value for each in run.variables if each.kind == "function")
                self._readers = Readers(run.steps, [*hook_scripts(run.skill), *functions])
            if not self._readers.wants(variable, index):
                return {"name": variable.name, "exported": False, "withheld": None}
        return self._withheld_if_secret(variable)

    def _note_functions(self, changes: Iterable[Variable]) -> None:
        """A function can read a variable whenever it is called."""
        for each in changes:
            if each.kind == "function" and self._readers:
                self._readers.add(each.value, float("inf"))

    def _withheld_if_secret(self, variable: Variable) -> JSON:
        if not (variable.secret or any(map(self._is_hidden, variable.texts))):
            return variable.to_json()
        fingerprint = variable_fingerprint(self._run.workspace, variable)
        return {"name": variable.name, "exported": variable.exported, "withheld": fingerprint}

    def _scrubbed(self, entry: JSON) -> JSON:
        entry = dict(entry)
        for key in entry.keys() & ("variables", "environment"):
            entry[key] = [
                each if "withheld" in each else self._withheld_if_secret(Variable.from_json(each))
                for each in entry[key]
            ]
        if self._is_hidden(entry.get("output", "")):
            del entry["output"]
        if "data" in entry:
            entry["data"] = _masked(entry["data"], self._mask)
        return entry

    def _is_hidden(self, text: str) -> bool:
        return self._mask(text) != text

    def _fingerprints(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {name: text_fingerprint(self._run.workspace, text) for name, text in texts.items()}

    def _append(self, entry: JSON, suffix: str = "") -> None:
        self._file(suffix).append(entry)

    def _file(self, suffix: str) -> Journal:
        if suffix not in self._files:
            path = make_private_directory(self._folder) / f"{self._run.id}{suffix}"
            self._files[suffix] = Journal.extend(str(path))
        return self._files[suffix]


class SavedCheckpoint:
    """What a run's checkpoint contains; nothing, if it has been deleted."""

    def __init__(self, workspace: Workspace, root: str, run_id: str) -> None:
        path = checkpoints_folder(workspace) / root / run_id
        self.start: JSON = None
        """What the steps of the latest attempt started from."""
        self.steps: dict[str, JSON] = {}
        self.private: dict[tuple[str, str], list[JSON]] = {}
        """Plugins' data, by plugin and slot."""
        lasting = read_checkpoint(path.with_suffix(LASTING))
        self.lasting_slots = {entry["slot"] for entry in lasting}
        for entry in [*read_checkpoint(path), *lasting]:
            if entry["type"] == "start":
                self.start = entry
            elif entry["type"] == "step":
                self.steps[entry["key"]] = entry
            else:
                self.private.setdefault((entry["plugin"], entry["slot"]), []).append(entry["data"])

    def environment(self, workspace: Workspace) -> dict[str, str | None]:
        """The fingerprint of each of the caller's variables that the steps name."""
        entries = self.start["environment"] if self.start else ()
        return {each["name"]: entry_fingerprint(workspace, each) for each in entries}


def delete_checkpoint(workspace: Workspace, root: str, *, lasting: bool = False) -> None:
    """Delete a top-level run's checkpoint; with `lasting`, also what outlives a success."""
    folder = checkpoints_folder(workspace) / root
    with suppress(OSError):
        for name in os.listdir(folder):
            if lasting or not name.endswith(LASTING):
                os.unlink(folder / name)
        folder.rmdir()


def expire_checkpoints(workspace: Workspace) -> None:
    """Delete those that nothing has written to for seven days. Looks at most once an hour."""
    folder, now = checkpoints_folder(workspace), time.time()
    stamp = folder / ".expired"
    with suppress(OSError):
        if 0 <= now - stamp.stat().st_mtime < EXPIRY_INTERVAL_SECONDS:
            return
    with suppress(OSError):
        stamp.touch(0o600)
        for each in folder.iterdir():
            with suppress(OSError):
                times = (path.stat().st_mtime for path in [each, *each.iterdir()])
                if now - max(times) > LIFETIME_SECONDS:
                    delete_checkpoint(workspace, each.name, lasting=True)


def read_checkpoint(path: Path) -> list[JSON]:
    """A file's entries. One that is missing or damaged only makes a resume ask for what it held."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return list(read_entries(file))
    return []


def _masked(data: JSON, mask: Callable[[str], str]) -> JSON:
    if isinstance(data, dict):
        return {key: _masked(part, mask) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return [_masked(part, mask) for part in data]
    return mask(data) if isinstance(data, str) else data
