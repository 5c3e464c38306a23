import json

import pytest

import taskp
from taskp.testing import call
from taskp_sandbox.api import find_backend


@pytest.fixture(params=["bubblewrap", "landlock", "seatbelt"])
def backend(request, project):
    """The name of each back end that works on this machine."""
    project.env["TASKP_SANDBOX_BACKEND"] = request.param
    if not find_backend(project.workspace()):
        pytest.skip(f"{request.param} does not work here")
    return request.param


class Agent(taskp.Frontend):
    """Runs a skill whose model makes given calls, and stands in for the person."""

    def __init__(self, project, model):
        self.project, self.model = project, model
        self.agrees, self.asked, self.notices = None, [], []

    def approve(self, approval):
        self.asked.append(approval.title)
        return self.agrees

    def show(self, event):
        if isinstance(event, taskp.events.Notice):
            self.notices.append(event.text)

    def __call__(self, *calls, front=None, inputs=None, cwd=None, at=None, **options):
        """What the model got for each call. A text is a bash command."""
        tools = ["bash", "read", "write", "grep", "taskp_run"]
        front = json.dumps({"mode": "agent", "tools": tools, **(front or {})})
        self.project.skill("work", f"---\n{front}\n---\nWork.\n", at=at)
        return self.run(*calls, inputs=inputs, cwd=cwd, **options)

    def run(self, *calls, inputs=None, cwd=None, **options):
        calls = [call("bash", command=each) if isinstance(each, str) else each for each in calls]
        self.model.always = lambda sent: [*calls, "done"][len(sent.results)]
        root, env = cwd or self.project.root, self.project.env
        self.result = taskp.run("work", inputs, cwd=root, env=env, frontend=self, **options)
        return self.model.requests[-1].results


@pytest.fixture
def agent(project, model):
    return Agent(project, model)


@pytest.fixture
def outside(project):
    return project.write(project.root.parent / "other/diary", "private\n")
