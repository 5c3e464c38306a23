"""Task files that 0.1.0 wrote."""

import shutil
from pathlib import Path


def test_the_active_task_and_the_archive_open(project):
    shutil.copytree(Path(__file__).with_name("written-by-0.1.0"), project.root, dirs_exist_ok=True)
    assert "First" in project.run("task", "history").out
    assert project.run("task", "progress").out.endswith("(1/2)\n1. [ ] c\n2. [x] d\n")
    assert project.run("task", "done", "1").out.endswith("(2/2)\n1. [x] c\n2. [x] d\n")
