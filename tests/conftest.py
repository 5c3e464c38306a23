import os
import subprocess

import pexpect
import pytest
from hypothesis import settings

# Property tests are seeded and quick. TASKP_TEST_EXAMPLES=5000 searches further.
settings.register_profile(
    "taskp",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TASKP_TEST_EXAMPLES", "100")),
)
settings.load_profile("taskp")


@pytest.fixture(scope="session")
def modern_bash():
    """For tests that meet faults of the bash 3.2 on macOS, such as with the bytes 1 and 127."""
    if subprocess.run(["bash", "-c", "((BASH_VERSINFO >= 4))"]).returncode:
        pytest.skip("needs bash 4 or later")


@pytest.fixture
def terminal(project):
    """Starts a line of bash in the project, on a terminal of its own."""
    children = []

    def start(line):
        options = {"cwd": project.root, "env": project.env, "encoding": "utf-8", "timeout": 60}
        children.append(pexpect.spawn("bash", ["-c", line], **options))
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)
