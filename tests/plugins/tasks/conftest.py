import json

import pytest

from taskp_tasks.api import Tasks

PLAN = "# Ship it\n\n## Tasks\n- [x] one\n- [ ] two\n- [ ] three\n\n## Notes\nMine.\n"


@pytest.fixture
def tasks(project):
    """The Python API of a project whose task has one of three subtasks ticked."""
    project.write(".claude-tasks/config.json", "{}")
    project.write("task.md", PLAN)
    return Tasks(project.workspace())


@pytest.fixture
def configure(project):
    return lambda **keys: project.write(".claude-tasks/config.json", json.dumps(keys))
