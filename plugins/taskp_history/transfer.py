"""`taskp runs export` and `taskp runs import`: finishing a run on another machine."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import BinaryIO

import click

from taskp import JSON, TaskpError, Workspace
from taskp.cli import print_json, say
from taskp_history.checkpoint import LASTING, read_checkpoint
from taskp_history.completion import complete_run
from taskp_history.journal import Journal, read_entries
from taskp_history.locking import lock_record
from taskp_history.reader import SavedRun
from taskp_history.store import (
    VERSION,
    Location,
    checkpoints_folder,
    children,
    each_location,
    locate,
    project_folder,
    project_folders,
)

FORMAT = "taskp run"
_ID = r"tskp_[0-9a-f]{12}"


@click.command("export")
@click.argument("run_id", metavar="ID", shell_complete=complete_run)
@click.option("--with-variables", is_flag=True, help="Include the values of shell variables.")
@click.pass_obj
def export_run(workspace: Workspace, run_id: str, with_variables: bool) -> None:
    """Print a run and its children as JSON, for `taskp runs import` on another machine."""
    with lock_record(workspace, locate(workspace, run_id)) as claim:
        saved = claim.saved
        if saved.root != saved.id or saved.header["inner"]:
            parent = saved.header["parent_id"]
            raise TaskpError(f"{saved.id} is a part of {parent}", hint="export that run.")
        runs = list(_exported(workspace, saved.location, with_variables))
    saved_variables = (
        variable
        for run in runs
        for entry in run["checkpoint"]
        for variable in entry.get("variables", ())
        if variable.get("kind") not in (None, "unset", "unavailable", "directory")
    )
    if not with_variables and (names := sorted({each["name"] for each in saved_variables})):
        raise TaskpError(
            f"{saved.id} needs shell variables, which may contain secrets that taskp does not know"
            f" of: {', '.join(names)}",
            hint="--with-variables includes their values.",
        )
    places = {"project": saved.header.get("project", saved.cwd), "home": str(workspace.home)}
    print_json({"format": FORMAT, "version": VERSION, **places, "runs": runs})


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.pass_obj
def import_run(workspace: Workspace, file: BinaryIO) -> None:
    """Add an exported run to this project's history, and print its ID. FILE may be -."""
    root = str(workspace.project_root)
    try:
        export = json.load(file)
        if export["format"] != FORMAT:
            raise ValueError
        if export["version"] > VERSION:
            raise TaskpError(
                f"a newer version of taskp wrote {file.name}", hint="upgrade taskp to import it."
            )
        moves = {export["project"]: root, export["home"]: str(workspace.home)}
        files = dict(_files(workspace, export["runs"], moves))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise TaskpError(f"{file.name} is not the output of `taskp runs export`") from None
    ids = [run["record"][0]["id"] for run in export["runs"]]
    if here := {each.id for each in each_location(project_folders(workspace))}.intersection(ids):
        hint = "resuming a second copy would repeat its steps."
        raise TaskpError(f"{min(here)} is already in this machine's history", hint=hint)
    with ExitStack() as on_failure:
        for path, entries in reversed(files.items()):  # The top-level record comes last.
            journal = Journal(path)
            on_failure.callback(journal.discard)
            try:
                journal.write(entries)
            except OSError as error:
                raise TaskpError(f"cannot write to {path}: {error.strerror}") from None
            journal.close()
        on_failure.pop_all()
    old = export["project"]
    if old != root and json.dumps(f"{old}/")[1:-1] in json.dumps(list(files.values())):
        workspace.warn(f"values or output still mention {old}, which is now {root}")
    click.echo(ids[0])
    say(f"To continue: taskp resume {ids[0]}", "cyan")


def _exported(workspace: Workspace, location: Location, with_variables: bool) -> Iterator[JSON]:
    with open(location.path, "rb") as file:
        # Process groups mean nothing on another machine.
        record = [entry for entry in read_entries(file) if entry["type"] != "process"]
    path = checkpoints_folder(workspace) / record[0].get("root", location.id) / location.id
    yield {
        "time": int(location.name.partition(".")[0]),
        "record": record,
        "checkpoint": [_portable(entry, with_variables) for entry in read_checkpoint(path)],
        "lasting": read_checkpoint(path.with_suffix(LASTING)),
        "plugins": {
            each.suffixes[0][1:]: read_checkpoint(each)
            for each in path.parent.glob(f"{location.id}.*{LASTING}")
        },
    }
    for child in children(workspace, location.id):
        yield from _exported(workspace, child, with_variables)


def _portable(entry: JSON, with_variables: bool) -> JSON:
    """A checkpoint entry without fingerprints, which only this machine's key can check."""
    entry = {key: part for key, part in entry.items() if key != "capture"}
    if "variables" in entry:
        entry["variables"] = [
            each | {"withheld": None} if "withheld" in each else each for each in entry["variables"]
        ]
    if entry["type"] == "start":
        # No value has this fingerprint, so a resume asks about the variable.
        unknown = {"exported": True, "withheld": "unknown"}
        environment = [
            each if with_variables and "value" in each else {"name": each["name"]} | unknown
            for each in entry["environment"]
        ]
        entry |= {"environment": environment, "values": {}, "settings": {}}
    return entry


def _files(
    workspace: Workspace, runs: JSON, moves: Mapping[str, str]
) -> Iterator[tuple[str, list[JSON]]]:
    """Each file to write, with its entries. Raises what malformed JSON leads to."""

    def moved(path: str) -> str:
        for old, new in moves.items():
            if path == old or path.startswith(old + os.sep):
                return new + path.removeprefix(old)
        return path

    if not runs:
        raise ValueError
    for run in runs:
        header, *entries = run["record"]
        run_id, parent_id = header["id"], header["parent_id"]
        root = header.get("root", run_id)
        if not all(re.fullmatch(_ID, each) for each in (run_id, root, parent_id or run_id)):
            raise ValueError
        header |= {key: moved(header[key]) for key in header.keys() & ("path", "cwd", "project")}
        header["reserved"] = {name: moved(text) for name, text in header["reserved"].items()}
        for note in (entry["data"] for entry in entries if entry["type"] == "note"):
            if isinstance(note, dict):
                note |= {key: moved(note[key]) for key in ("path", "file") if note.get(key)}
        for entry in run["checkpoint"]:
            for variable in entry.get("variables", ()):
                if variable.get("kind") == "directory":
                    variable["value"] = moved(variable["value"])
        location = Location.at(project_folder(workspace), int(run["time"]), run_id, parent_id)
        SavedRun(location, header, entries, held=False)
        yield location.path, [header, *entries]
        kept = {"": run["checkpoint"], LASTING: run["lasting"]}
        for plugin, lines in run.get("plugins", {}).items():
            if not plugin.isidentifier():
                raise ValueError
            kept[f".{plugin}{LASTING}"] = lines
        for suffix, lines in kept.items():
            if lines:
                yield str(checkpoints_folder(workspace) / root / f"{run_id}{suffix}"), lines
