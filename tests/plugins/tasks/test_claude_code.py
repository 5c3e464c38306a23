import json
from pathlib import Path

import pytest

from taskp import TaskpError
from taskp_tasks.api import connect_claude_code, set_language
from taskp_tasks.claude_code import plugin_files

CHECKOUT = Path(__file__).parents[3]


def test_nothing_is_written_for_a_project_without_claude_code(project):
    written = project.run("task", "init", "--json").json["written"]
    assert written == [".claude-tasks/config.json", "archive", "task.md", ".gitignore"]


def test_init_writes_the_command_the_skill_and_the_server(project, tasks):
    (project.root / ".claude").mkdir()
    assert project.run("task", "init").code == 0
    for name in ("commands/task.md", "skills/task/SKILL.md"):
        text = (project.root / ".claude" / name).read_text()
        assert "is the truth" in text and "only a mirror" in text
    servers = json.loads((project.root / ".mcp.json").read_text())
    assert servers == {"mcpServers": {"taskp": {"command": "taskp", "args": ["serve"]}}}
    assert not (project.root / ".claude/settings.json").exists()
    assert project.run("check").code == 0


def test_hooks_are_merged_once_and_keep_every_byte_that_was_there(project, tasks):
    own = '{"hooks": [{"type": "command", "command": "mine"}]}'
    before = f'{{\r\n\t"n": 1.50,\r\n\t"hooks": {{"SessionStart": [{own}]}}\r\n}}'
    path = project.write(".claude/settings.json", before.encode())
    command = project.write(".claude/commands/task.md", "Mine.\n")
    assert project.run("task", "init", "--hooks").code == 0
    ours = '{"hooks": [{"type": "command", "command": "taskp task status --session"}]}'
    assert path.read_bytes().decode() == before.replace(own, f"{own}, {ours}").replace(
        "}\r\n}",
        '},\r\n\t"statusLine": {\r\n\t\t"type": "command",\r\n'
        '\t\t"command": "taskp task status --short"\r\n\t}\r\n}',
    )
    assert command.read_text() == "Mine.\n"
    assert connect_claude_code(tasks, hooks=True) == []


def test_a_status_line_of_the_users_own_is_kept(project, tasks):
    path = project.write(".claude/settings.json", '{"statusLine": {"command": "mine"}}')
    assert "Your own status line was kept" in project.run("task", "init", "--hooks").err
    assert json.loads(path.read_text())["statusLine"] == {"command": "mine"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"a": 1,}'),
        (".claude/settings.json", '{"hooks": []}'),
        (".claude/settings.json", '{"hooks": {"SessionStart": {}}}'),
        (".mcp.json", "// comment\n{}"),
        (".mcp.json", '{"mcpServers": 1}'),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_untouched(project, tasks, name, text):
    path = project.write(name, text)
    with pytest.raises(TaskpError) as caught:
        connect_claude_code(tasks, hooks=True)
    assert (caught.value.code, caught.value.place.path) == (4, str(path))
    assert path.read_text() == text


def test_the_session_hook_speaks_only_in_a_project_with_a_task(project):
    project.write("task.md", "# Stray\n- [ ] a\n")
    assert project.run("task", "status", "--session") == (0, "", "")
    (project.root / ".claude-tasks").mkdir()
    out = project.run("task", "status", "--session").out
    assert "only a mirror" in out and out.endswith("Stray ▸ 0%\n1. [ ] a\n")


def test_a_change_of_language_rewrites_only_unedited_files(project, tasks):
    mine = project.write(".claude/commands/task.md", "Mine.\n")
    connect_claude_code(tasks)
    set_language(tasks, "ja")
    assert "写しにすぎません" in (project.root / ".claude/skills/task/SKILL.md").read_text()
    assert mine.read_text() == "Mine.\n"


def test_the_plugin_is_what_its_sources_generate():
    """To mend it: python -m taskp_tasks.claude_code ."""
    folders = [CHECKOUT / ".claude-plugin", CHECKOUT / "contrib/claude-code"]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    found = {str(p.relative_to(CHECKOUT)): p.read_text() for p in files if p.name != "README.md"}
    assert found == plugin_files()
