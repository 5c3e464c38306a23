"""The `setup` command: a commented config.toml, and its schema for editors."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click

from taskp import JSON, ConfigKey, Workspace, config_keys
from taskp.cli import say, show
from taskp.files import write_atomically
from taskp.validation import json_schema

SCHEMA_FILE = "config.schema.json"
TAPLO_RULE = f"""\
[[rule]]
include = [".taskp/config.toml"]

[rule.schema]
path = ".taskp/{SCHEMA_FILE}"
"""


@click.command("setup")
@click.option("-g", "--global", "at_home", is_flag=True, help="Set up ~/.taskp, for all projects.")
@click.option("-f", "--force", is_flag=True, help="Replace config.toml; the old one becomes .bak.")
@click.pass_obj
def setup(workspace: Workspace, at_home: bool, force: bool) -> None:
    """Create .taskp/ with a commented config.toml, its JSON Schema and a folder for skills."""
    root = workspace.home if at_home else workspace.cwd
    folder = root / ".taskp"
    (folder / "skills").mkdir(parents=True, exist_ok=True)
    keys = [key for key in config_keys(workspace).values() if at_home or not key.user_only]

    def write(path: Path, content: bytes) -> None:
        verb = "updated" if path.exists() else "created"
        write_atomically(path, content)
        show(f"{verb} {path if at_home else path.relative_to(root)}")

    config, text = folder / "config.toml", _config_text(keys).encode()
    if config.exists() and not force:
        say(f"{config} exists and is kept; --force replaces it.")
    else:
        if config.exists() and config.read_bytes() != text:
            write_atomically(config.with_suffix(".toml.bak"), config.read_bytes(), private=True)
        write(config, text)
    write(folder / SCHEMA_FILE, f"{json.dumps(_schema(keys), indent=2)}\n".encode())
    taplo = root / ".taplo.toml"
    rules = taplo.read_bytes() if taplo.exists() else b""
    if not at_home and SCHEMA_FILE.encode() not in rules:
        write(taplo, rules + (b"\n\n" if rules else b"") + TAPLO_RULE.encode())
    say(f"Next: taskp init NAME{' --global' if at_home else ''}")


def _table(key: ConfigKey) -> str:
    return key.name.rpartition(".")[0]


def _config_text(keys: Sequence[ConfigKey]) -> str:
    """Headers are comments too: TOML allows a table once, and people paste examples below."""
    lines = [
        f"#:schema ./{SCHEMA_FILE}",
        "# Remove the # from the settings that you need, and from their [table].",
    ]
    shown = [key for key in keys if key.example]
    for table, members in groupby(sorted(shown, key=_table), _table):
        lines += ["", f"# [{table}]"] if table else []
        # An example that is made of tables goes below the plain keys, or they would join it.
        for key in sorted(members, key=_is_tables):
            example = (
                key.example if _is_tables(key) else f"{key.name.split('.')[-1]} = {key.example}"
            )
            lines += ["", f"## {key.description}"]
            lines += [f"# {line}".rstrip() for line in example.strip().split("\n")]
    return "\n".join(lines) + "\n"


def _is_tables(key: ConfigKey) -> bool:
    return key.example.lstrip().startswith(f"[{key.name}")


def _schema(keys: Sequence[ConfigKey]) -> JSON:
    def table() -> JSON:
        return {"type": "object", "properties": {}, "additionalProperties": False}

    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "taskp", **table()}
    for key in keys:
        *tables, name = key.name.split(".")
        node = schema
        for part in tables:
            node = node["properties"].setdefault(part, table())
        node["properties"][name] = json_schema(key.type) | {"description": key.description}
    return schema
