import ast
import json
import re
from pathlib import Path
from string import Formatter

import pytest

import taskp_tasks
from taskp import TaskpError
from taskp_tasks.api import Tasks, init_project, set_language
from taskp_tasks.japanese import JAPANESE


def test_a_task_from_init_to_history(project):
    assert project.run("task", "status", "--short").out == "No task\n"
    assert project.run("task", "init").code == 0
    below = project.write("src/deep/file", "").parent
    words = ["Fix $& {{TAGS}} \\1", "-p", "HIGH", "--tags", "a, b", "-s", "one", "-s", "two"]
    assert project.run("task", "new", *words, cwd=below).code == 0
    text = (project.root / "task.md").read_text()
    assert text.startswith("# Fix $& {{TAGS}} \\1\n")
    assert "**Priority:** high\n**Tags:** a, b\n" in text
    assert project.run("task", "add", "three").code == 0
    assert project.run("task", "done", "1", "3").out.splitlines()[1:] == [
        "[█████████████░░░░░░░] 67% (2/3)",
        "1. [x] one",
        "2. [ ] two",
        "3. [x] three",
    ]
    assert project.run("task", "done", "--undo", "3", "--json").json["completed"] == 1
    assert project.run("task", "status", "--short").out == "Fix $& {{TAGS}} \\1 ▸ 33%\n"
    text = (project.root / "task.md").read_text()
    archived = Path(project.run("task", "archive", "--json").json["archived"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-\d{3}_task\.md", archived.name)
    assert re.fullmatch(r"<!-- Archived: \S+Z -->\n\n" + re.escape(text), archived.read_text())
    titles = [entry["title"] for entry in project.run("task", "history", "--json").json]
    assert titles == ["Fix $& {{TAGS}} \\1", "First task"]
    status = project.run("task", "status", "--json").json
    assert status == {"task": None, "archived": 2, "runs": 0, "last_run": None}


def test_a_wrong_number_ticks_nothing(project, tasks):
    ran = project.run("task", "done", "2", "9")
    assert (ran.code, tasks.progress().completed) == (1, 1)
    assert ran.err == "error: no checkbox has the number 9\nhint: they are numbered from 1 to 3.\n"


def test_named_tasks_keep_their_ticks(project, tasks):
    assert project.run("task", "new", "API", "--name", "my api", "-s", "a").code == 0
    assert project.run("task", "status", "--short").out == "[my-api] API ▸ 0%\n"
    tasks.done([1])
    listed = project.run("task", "list").out
    assert listed == "   Ship-it  1/3  Ship it\n*  my-api   1/1  API\n"
    assert project.run("task", "switch", "ship-it").out == "[Ship-it] Ship it ▸ 33%\n"
    missing = project.run("task", "switch", "my-apy")
    assert (missing.code, 'did you mean "my-api"' in missing.err) == (2, True)
    assert project.run("task", "switch", "spike", "--create").out == "[spike] spike\n"
    assert tasks.new("Other").task.name == "spike"
    tasks.archive()
    assert "activeTask" not in tasks.settings
    assert [(task.name, task.completed) for task in tasks.all()] == [("Ship-it", 1), ("my-api", 1)]
    with pytest.raises(TaskpError, match="exists already"):
        tasks.new("Again", name="MY-API")


def test_a_new_name_does_not_overwrite_the_task_whose_title_it_is(tasks):
    tasks.new("Second", name="Ship-it")
    assert {task.name: task.title for task in tasks.all()} == {
        "Ship-it": "Second",
        "Ship-it-2": "Ship it",
    }


def test_an_edit_keeps_the_bom_the_line_ends_and_the_prose(project, tasks):
    text = "\ufeff# T\r\n```\r\n- [ ] no\r\n```\r\n* [ ] a  \r\nprose"
    path = project.write("task.md", text.encode())
    tasks.done([1])
    tasks.switch("other", create=True)
    tasks.switch("T")
    assert path.read_bytes().decode() == text.replace("[ ] a", "[x] a")


def test_a_file_in_utf16_is_named_and_can_still_be_archived(project, tasks):
    content = "# T\n".encode("utf-16")
    project.write("task.md", content)
    ran = project.run("task", "progress")
    assert (ran.code, "task.md is not UTF-8 text; it looks like UTF-16" in ran.err) == (3, True)
    assert tasks.new("Next").archived.read_bytes().endswith(content)


def test_all_of_the_config_is_honoured(project, tasks, configure):
    project.write("archive/2020-01-01_00-00-00-000_task.md", "<!-- Archived: x -->\n\n\ufeff# A\n")
    project.write("archive/2020-01-01_00-00-00-000-1_task.md", "# B\n")
    configure(
        taskTemplate="# {{TITLE}}\n{{DATE}}\n{{PREREQUISITES}}\n\n{{RULES}}\n\n{{TASKS}}\n",
        defaultTaskTitle="Chore",
        defaultPrerequisites=["<!-- first -->", "Node"],
        defaultRules="Be kind.",
        defaultTasks=["Plan", "[x] Begin"],
        archiveDir="docs/done",
        somethingNew=True,
    )
    made = tasks.new(description="Why.")
    assert re.fullmatch(
        r"# Chore\n\S+T\S+Z\n<!-- first -->\n- Node\n\nBe kind.\n\n"
        r"- \[ ] Plan\n- \[x] Begin\n\nWhy.\n",
        made.task.text,
    )
    assert made.archived.parent == project.root / "docs/done"
    assert [entry.title for entry in tasks.history()] == ["Ship it", "B", "A"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{\n"language": }', "config.json is not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"defaultTasks": 3}', "defaultTasks must be text"),
        ('{"archiveDir": "../out"}', "leads outside the project"),
        ('{"archiveDir": "/"}', "leads outside the project"),
        ('{"archiveDir": ".git/hooks"}', "not a task's file"),
        ('{"archiveDir": "a\\u0000"}', "control character"),
        ('{"activeTask": "../../../out"}', "cannot be the name"),
    ],
)
def test_a_bad_config_is_refused_and_changes_nothing(project, tasks, config, message):
    project.write(".claude-tasks/config.json", config)
    before = (project.root / "task.md").read_text()
    with pytest.raises(TaskpError, match=message) as caught:
        tasks.new("Next")
    assert caught.value.code == 4
    assert (project.root / "task.md").read_text() == before
    assert not (project.root.parent / "out").exists()


@pytest.mark.parametrize("link", ["task.md", "archive", ".claude-tasks/tasks", ".gitignore"])
def test_links_do_not_lead_out_of_the_project(project, tasks, link):
    outside = project.write(project.home / "folder/notes.md", "# Private\n")
    (project.root / link).unlink(missing_ok=True)
    (project.root / link).symlink_to(outside if "." in link[-10:] else outside.parent)
    with pytest.raises(TaskpError, match="leads outside"):
        init_project(tasks)
        tasks.new("Next", name="next")
    assert [(p.name, p.read_text()) for p in outside.parent.iterdir()] == [
        ("notes.md", "# Private\n")
    ]


def test_a_link_does_not_turn_another_file_into_the_task(project, tasks):
    (project.root / "task.md").unlink()
    (project.root / "task.md").symlink_to(project.write(".env", "KEY=1\n"))
    with pytest.raises(TaskpError, match="not a task's file"):
        tasks.current()


@pytest.mark.parametrize("name", ["../x", "a/b", "..", " ", "a\\b", "x" * 300])
def test_a_name_is_one_plain_file_name(tasks, name):
    with pytest.raises(TaskpError, match="cannot be the name"):
        tasks.switch(name, create=True)


def test_init_is_safe_to_repeat_and_can_nest(project, tasks):
    ignore = project.write(".gitignore", b"caf\xe9\r\ntask.md")
    init_project(tasks)
    assert ignore.read_bytes().endswith(
        b"\xe9\r\ntask.md\r\n\r\n# taskp task\r\n/archive/\r\n/.claude-tasks/\r\n"
    )
    inner = project.write("inner/file", "").parent
    assert project.run("task", "init", "--json", cwd=inner).json["written"] == []
    assert project.run("task", "init", ".", "--json", cwd=inner).json["root"] == str(inner)
    assert tasks.progress().title == "Ship it"


def test_the_status_line_parses_nothing_twice_and_ignores_the_archive(project, tasks, configure):
    configure(archiveDir="../never-looked-at")
    tasks.done([2])
    project.run("task", "status", "--short")
    ran = project.run("task", "status", "--short", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ran.out == "Ship it ▸ 67%\n"
    assert not re.search(
        r"click|markdown_it|msgspec|taskp\.lifecycle|taskp_tasks\.template", ran.err
    )
    project.write("task.md", "# Edited \x1b[2J\n")
    assert project.run("task", "status", "--short").out == "Edited \\x1b[2J\n"


def test_a_skill_named_task_still_runs(project, tasks):
    actions = "---\nactions:\n  add:\n    description: Add\n---\n"
    project.skill("task", f"{actions}## action:add\n```bash\necho mine\n```\n")
    assert project.run("run", "task:add").out == "mine\n"


def test_japanese_reaches_templates_messages_and_help(project):
    assert "使えます" in project.run("task", "init", env={"LANG": "ja_JP.UTF-8"}).out
    assert "**優先度:** medium" in (project.root / "task.md").read_text()
    assert "9 番のチェックボックスはありません" in project.run("task", "done", "9").err
    assert "別のタスクに切り替えます" in project.run("task", "--help").out
    assert "未完了に戻します" in project.run("task", "done", "--help").out
    assert project.run("task", "lang", "en").out == "Language: en\n"
    assert Tasks(project.workspace()).new().task.text.startswith("# New Task\n\n**Created:**")


def test_what_is_typed_is_kept_where_the_template_has_no_place_for_it(project, tasks, configure):
    configure(taskTemplate="## Notes\n")
    assert project.run("task", "new", "Ship", "-p", "high", "--tags", "a,b").code == 0
    assert tasks.current().text == "# Ship\n\n## Notes\n\n**Priority:** high\n\n**Tags:** a, b\n"


def test_a_change_of_language_keeps_what_the_user_wrote(project, tasks, configure):
    path = configure(
        language="fr", taskTemplate="# {{TITLE}}\n## Tasks\nMy Tasks\n", defaultRules=["Mine"]
    )
    set_language(tasks, "ja")
    assert json.loads(path.read_text()) == {
        "language": "ja",
        "taskTemplate": "# {{TITLE}}\n## タスク\nMy Tasks\n",
        "defaultRules": ["Mine"],
    }


def test_every_text_has_its_japanese_with_the_same_fields():
    texts = set()
    for path in Path(taskp_tasks.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call):
                if re.fullmatch(r"_|.*words", ast.unparse(node.func)):
                    texts.add(getattr(node.args[0], "value", None))
                if "commands" in path.name:
                    texts.update(k.value.value for k in node.keywords if k.arg == "help")
            elif isinstance(node, ast.FunctionDef) and node.decorator_list:
                texts.add("commands" in path.name and ast.get_docstring(node))

    def fields(text):
        return {field for _, field, _, _ in Formatter().parse(text) if field}

    assert {text: fields(text) for text in texts if text} == {
        text: fields(japanese) for text, japanese in JAPANESE.items()
    }


def test_deleting_task_md_leaves_no_task_active_and_overwrites_no_other(project, tasks):
    tasks.new("API", name="api", subtasks=["a", "b"])
    (project.root / "task.md").unlink()
    assert project.run("task", "status", "--short").out == "No task\n"
    assert project.run("task", "done", "1").code == 2
    assert [(task.name, task.active) for task in tasks.all()] == [
        ("Ship-it", False),
        ("api", False),
    ]
    tasks.new("Other")
    assert tasks.switch("api").title == "API"
    assert sorted(task.title for task in tasks.all()) == ["API", "Other", "Ship it"]


@pytest.mark.parametrize("opener", ["```sh", "~~~", "<!-- note", "<pre>"])
def test_a_description_cannot_hide_the_subtasks(project, tasks, opener):
    done = project.run("task", "new", "Next", "-d", f"Run:\n{opener}\nmake", "-s", "one")
    assert (done.code, "the description ends inside" in done.err) == (1, True)
    assert (tasks.progress().title, tasks.history()) == ("Ship it", [])
    made = tasks.new("Next", description="# Why\n```sh\nmake\n```", subtasks=["one"])
    assert len(made.task.subtasks) == 1
