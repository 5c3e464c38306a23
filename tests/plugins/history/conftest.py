import json
import os
import signal
from contextlib import suppress
from textwrap import dedent

import pytest

import taskp
from taskp_history import resuming


class Book:
    """A runbook named `book` whose steps leave marks, and what history says of it."""

    def __init__(self, project):
        self.project = project

    def write(self, *steps, keys="", name="book", prose=""):
        """Each step is its code, or a pair of attributes and code."""
        body = ""
        for step in steps:
            attributes, code = ("", step) if isinstance(step, str) else step
            body += f"```bash {attributes}\n{code}\n```\n\n"
        head = f"---\nname: {name}\ndescription: d\n{dedent(keys).strip()}\n---\n"
        return self.project.skill(name, f"{head}{prose}\n{body}".encode())

    def fail(self, *words, **options):
        outcome = self.project.run("run", "book", *words, **options)
        assert outcome.code == 1, outcome
        return outcome

    def start(self, inputs=None, env=None, **options):
        """Run it in this process."""
        env = self.project.env | (env or {})
        return taskp.run("book", inputs, cwd=self.project.root, env=env, **options)

    def again(self, run_id=None, env=None, **options):
        """Resume in this process, and give the result."""
        workspace = taskp.Workspace(self.project.root, self.project.env | (env or {}))
        with resuming(workspace, run_id, taskp.Frontend(), **options) as (request, there):
            return taskp.execute(request, there)

    def question(self, *words, **options):
        """What a resume stops to ask, which `--yes` does not answer."""
        before = self.marks
        outcome = self.project.run("resume", "--yes", *words, **options)
        assert (outcome.code, self.marks) == (5, before), outcome
        return outcome.err

    def mend(self):
        """Lets a step `test -e mended` pass."""
        self.project.write("mended", "")

    def resume(self, *words, **options):
        outcome = self.project.run("resume", *words, **options)
        assert outcome.code == 0, outcome
        return outcome

    def refusal(self, *words, **options):
        """The message of a resume that runs nothing."""
        before = self.marks
        outcome = self.project.run("resume", *words, **options)
        assert outcome.code > 0, outcome
        assert self.marks == before
        assert "Traceback" not in outcome.err
        return outcome.err

    @property
    def marks(self):
        path = self.project.root / "marks"
        return path.read_text().splitlines() if path.exists() else []

    @property
    def runs(self):
        return self.project.run("runs", "--json").json

    @property
    def shown(self):
        return self.project.run("runs", "show", "--json").json

    @property
    def store(self):
        return self.project.home / ".local/state/taskp/runs"

    @property
    def checkpoints(self):
        return sorted(self.store.parent.glob("checkpoints/*/*"))

    @property
    def records(self):
        return sorted(self.store.glob("*/*.jsonl"))

    @property
    def stored(self):
        """Every byte under the home directory, as text."""
        files = (path for path in self.project.home.rglob("*") if path.is_file())
        return "".join(path.read_text(errors="replace") for path in files)

    def entries(self, kind):
        texts = (path.read_text().rpartition("\n")[0] for path in self.records)
        found = (json.loads(line) for text in texts for line in text.splitlines())
        return [entry for entry in found if entry["type"] == kind]


@pytest.fixture
def book(project):
    yield Book(project)
    # Steps that outlive a killed taskp note their group here.
    groups = project.root / "groups"
    for group in groups.read_text().split() if groups.exists() else ():
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(int(group), signal.SIGKILL)
