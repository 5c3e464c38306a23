import pytest

import taskp


class Runbook:
    """Writes the skill `s` from (attributes, script) pairs or Markdown, and runs it in-process."""

    def __init__(self, project):
        self.project = project

    def write(self, *parts, front=""):
        body = "".join(p if isinstance(p, str) else f"```{p[0]}\n{p[1]}\n```\n" for p in parts)
        self.project.skill("s", f"---\ndescription: d\n{front}\n---\n{body}".encode())
        return self

    def run(self, inputs=None, **options):
        return taskp.run("s", inputs, cwd=self.project.root, env=self.project.env, **options)

    @property
    def log(self):
        path = self.project.root / "log"
        return path.read_text().split() if path.exists() else []


@pytest.fixture
def runbook(project):
    return Runbook(project)
