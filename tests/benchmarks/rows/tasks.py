"""Tasks: the line that a status bar asks for at every refresh."""

import json

from harness import Target, row

TASK = "# Implement sign-in\n\n## Tasks\n" + "- [x] A done step\n" * 3 + "- [ ] An open step\n" * 2
HALF = Target(ratio=0.5, over="claude-task")


def status(tool, archived):
    """Both tools get the same files. The released claude-task has no `--short`."""
    tool.write(".claude-tasks/config.json", json.dumps({"language": "en", "archiveDir": "archive"}))
    tool.write("task.md", TASK)
    for number in range(archived):
        tool.write(f"archive/2025-01-01_00-00-00-000-{number}_task.md", TASK)
    if tool.name == "taskp":
        return lambda: tool.run("task", "status", "--short", expect="Implement sign-in ▸ 60%")
    return lambda: tool.run("status", expect="Implement sign-in")


@row("`task status --short`", peers=["claude-task"], target=HALF)
def short_status(tool):
    yield status(tool, archived=0)


@row("`task status --short`, 10,000 archived tasks", peers=["claude-task"], target=HALF, budget=15)
def large_archive(tool):
    yield status(tool, archived=10_000)
