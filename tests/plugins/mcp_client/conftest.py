import json
import runpy
import sys
from pathlib import Path

import psutil
import pytest

import taskp

SCRIPT = Path(__file__).with_name("fake_server.py")


class Fake:
    """Defines fake_server.py as a server, and tells what has happened to it."""

    def __init__(self, project):
        self.project = project
        self.journal = project.home / "journal"
        self.source = runpy.run_path(str(SCRIPT))

    def args(self, *quirks):
        return ["-IS", str(SCRIPT), str(self.journal), *quirks]

    def table(self, *quirks, name="fake", more=""):
        command, args = json.dumps(sys.executable), json.dumps(self.args(*quirks))
        return f"[mcp.servers.{name}]\ncommand = {command}\nargs = {args}\n{more}\n"

    def define(self, *quirks, at=None, **options):
        self.project.config(self.table(*quirks, **options), at=at)

    def run(self, ref, inputs=None, *, env=None, **options):
        """A run in this process, which imports the SDK only once for all tests."""
        options.setdefault("cwd", self.project.root)
        return taskp.run(ref, inputs, env=self.project.env | (env or {}), **options)

    def seen(self, method):
        lines = self.journal.read_text().split("\n")[:-1] if self.journal.exists() else []
        return [entry for entry in map(json.loads, lines) if entry.get("method") == method]

    def alive(self):
        return [entry["pid"] for entry in self.seen("start") if self.is_alive(entry["pid"])]

    @staticmethod
    def is_alive(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


@pytest.fixture
def fake(project):
    made = Fake(project)
    yield made
    project.wait_for(lambda: not made.alive(), 20)


@pytest.fixture
def daemon(project, fake):
    """Lets the project's runs start a daemon, which is stopped afterwards."""
    del project.env["TASKP_NO_DAEMON"]
    yield
    project.close()
    project.run("daemon", "stop")
