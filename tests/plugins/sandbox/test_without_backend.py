import json

import pytest

from taskp.testing import call
from taskp_sandbox.api import find_backend


@pytest.fixture(autouse=True)
def no_backend(project):
    project.env["TASKP_SANDBOX_BACKEND"] = "none"


def test_each_command_needs_a_person_or_no_sandbox(agent, project):
    agent("touch made", yes=True)
    assert not (project.root / "made").exists()
    assert agent("echo a", no_sandbox=True) == ["a\n"]
    project.env["API_TOKEN"] = "private"
    agent.agrees, agent.asked = True, []
    assert agent("echo a", "echo ${API_TOKEN-no}", approve=True) == ["a\n", "no\n"]
    assert agent.asked == ["running a command unconfined (no sandbox works on this machine)"] * 2


def test_so_does_a_skill_that_the_model_starts(agent, project):
    project.skill("child", "```bash\ntouch made\n```\n")
    agent(call("taskp_run", skill="child"), yes=True)
    assert not (project.root / "made").exists() and "child unconfined" in agent.asked[0]


def test_sandbox_is_refused_before_any_step(project):
    project.skill("s", "```bash\necho ran\n```\n")
    outcome = project.run("run", "s", "--sandbox")
    assert (outcome.code, outcome.out) == (4, "") and "no sandbox works" in outcome.err


def test_a_program_that_runs_but_does_not_block_is_not_used(project):
    fake = '#!/bin/sh\nexport PATH=/usr/bin:/bin; shift 3; exec "$@"\n'
    project.write(project.home / "bin/bwrap", fake).chmod(0o755)
    project.env |= {"TASKP_SANDBOX_BACKEND": "bubblewrap", "PATH": str(project.home / "bin")}
    assert find_backend(project.workspace()) is None


def test_a_bwrap_in_the_project_is_never_started(project):
    project.write("bin/bwrap", f"#!/bin/sh\n: >{project.root}/ran\n").chmod(0o755)
    project.env |= {"TASKP_SANDBOX_BACKEND": "bubblewrap", "PATH": str(project.root / "bin")}
    assert find_backend(project.workspace()) is None and not (project.root / "ran").exists()


def test_a_mistyped_key_is_an_error(project):
    project.skill("s", f"---\nmode: agent\nsandbox: {json.dumps({'netwrk': True})}\n---\nWork.\n")
    outcome = project.run("check")
    assert outcome.code == 3 and '"network"' in outcome.out + outcome.err
