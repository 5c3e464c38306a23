import subprocess

import pytest

SKILL = """
---
description: Ship it
inputs:
  - {name: branch, type: git-branch, message: Which branch}
  - {name: tag, type: git-tag, message: Which tag}
---
```bash
echo "ship {{branch}} at {{tag}}" | tee shipped
```
"""


@pytest.fixture
def git(project):
    """Runs git in the project, which is a repository with the skill `ship`."""

    def run(*words, cwd=project.root):
        argv = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(argv, cwd=cwd, env=project.env, check=True, capture_output=True)

    run("init", "-b", "main")
    run("commit", "--allow-empty", "-m", "First")
    for branch in ("dev", "feature/login"):
        run("branch", branch)
    for tag in ("v1.9", "v1.10", "nightly"):
        run("tag", tag)
    project.skill("ship", SKILL)
    return run


@pytest.fixture
def complete(project):
    """What bash would offer at the end of a line."""

    def offered(line, env=None, cwd=None):
        asking = {"_TASKP_COMPLETE": "bash_complete", "COMP_LINE": line, **(env or {})}
        outcome = project.run(env=asking, cwd=cwd)
        assert (outcome.code, outcome.err) == (0, "")
        return [reply.removeprefix("plain,") for reply in outcome.out.split()]

    return offered
