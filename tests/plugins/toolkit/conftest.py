import json
import os
import sys
from pathlib import Path
from textwrap import dedent

import pytest
import yaml

import taskp

FAKE_SERVER = Path(__file__).parents[1] / "mcp_client" / "fake_server.py"


class Kit:
    """Writes toolkits and stand-in programs, and tells which programs ran."""

    server = (sys.executable, "-IS", str(FAKE_SERVER))

    def __init__(self, project):
        self.project = project
        self.bin, self.journal = project.home / "bin", project.home / "calls"
        project.env["PATH"] = f"{self.bin}{os.pathsep}{project.env['PATH']}"
        self.program(self.bin / "words", "for word; do printf '[%s]' \"$word\"; done; echo")

    def write(self, text, path="tasak.yaml"):
        """A file in which every app is enabled, unless it says otherwise."""
        text = dedent(text).removeprefix("\n")
        if "apps_config" not in text:
            names = [name for name in yaml.safe_load(text) if name not in ("header", "plugins")]
            text += f"\napps_config: {{enabled_apps: {json.dumps(names)}}}\n"
        return self.project.write(path, text)

    def cmd(self, command):
        self.write(f"app: {{type: cmd, meta: {{command: {json.dumps(command)}}}}}")

    def workflow(self, backend, params=(), more=""):
        command = {"name": "go", "backend": backend, "params": list(params)}
        self.write(f"app: {json.dumps({'type': 'curated', 'commands': [command]})}\n{more}")

    def program(self, path, script):
        self.project.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def stand_ins(self, *names):
        for name in names:
            path = name if "/" in name else self.bin / name
            self.program(path, f'echo "{Path(name).name}" "$@" >> "{self.journal}"')

    def calls(self):
        """The stand-ins that have run since this was last asked."""
        lines = self.journal.read_text().splitlines() if self.journal.exists() else []
        self.journal.unlink(missing_ok=True)
        return lines

    def run(self, ref, inputs=None, **options):
        options.setdefault("cwd", self.project.root)
        return taskp.run(ref, inputs, env=self.project.env, **options)


@pytest.fixture
def kit(project):
    (project.root / ".git").mkdir()
    return Kit(project)
