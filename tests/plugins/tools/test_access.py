import pytest

from taskp.testing import call


@pytest.fixture
def outside(project):
    return project.write(project.root.parent / "project-other/diary.txt", "private\n")


def test_no_way_out_of_the_project_works_without_approval(use, project, outside):
    (project.root / "file").symlink_to(outside)
    (project.root / "folder").symlink_to(outside.parent)
    (project.root / "dangling").symlink_to(outside.with_name("new"))
    project.write(project.home / "notes", "private")
    paths = [str(outside), "../project-other/diary.txt", "file", "folder/diary.txt", "~/notes"]
    results = use(
        *(call("read", path=path) for path in [*paths, "folder/../project-other/diary.txt"]),
        *(call("write", path=path, content="x") for path in [*paths, "dangling"]),
        call("edit", path="file", oldString="private", newString="x"),
        call("grep", pattern="p", path="folder"),
        call("glob", pattern="folder/*"),
        call("glob", pattern="{..,x}/*/*.txt"),
    )
    assert all("(outside the project) was declined" in result for result in results), results
    assert [file.read_text() for file in outside.parent.iterdir()] == ["private\n"]


def test_a_search_does_not_follow_links_out(use, project, outside):
    (project.root / "file.txt").symlink_to(outside)
    (project.root / "folder").symlink_to(outside.parent)
    results = use(
        call("grep", pattern="private"),
        call("glob", pattern="**/*.txt"),
        call("glob", pattern="*/../../*/*.txt"),
    )
    assert results == ["[no matches]", "[no files match]", "[no files match]"]


def test_the_person_is_asked_about_the_real_path(use, project, person, outside):
    (project.root / "innocent").symlink_to(outside)
    person.agrees = True
    assert use(call("read", path="innocent")) == "private\n"
    assert person.asked == [f"reading {outside} (outside the project)"]


def test_no_sandbox_lifts_the_path_rules_and_yes_does_not(use, outside):
    refusal = use(call("read", path=str(outside)), yes=True)
    assert refusal.endswith("(outside the project) was declined")
    assert use(call("read", path=str(outside)), no_sandbox=True) == "private\n"


def test_the_skills_folder_and_paths_given_as_inputs_are_free(use, project, outside):
    notes = project.write(project.home / ".taskp/skills/work/notes.md", "mine")
    other = project.write(outside.with_name("other"), "no")
    report = project.home / "report.md"
    results = use(
        call("read", path=str(notes)),
        call("read", path=str(outside)),
        call("write", path=str(report), content="r"),
        call("read", path=str(other)),
        declare=[{"name": "a"}, {"name": "b", "type": "path"}, {"name": "separator"}],
        inputs={"a": "../project-other/diary.txt", "b": "~/report.md", "separator": "/"},
        at=project.home,
    )
    assert results[:2] == ["mine", "private\n"] and report.read_text() == "r"
    assert "was declined" in results[3]


def test_a_write_to_what_is_executed_later_needs_approval(use, project):
    project.write("tooling/x", "")
    (project.root / ".claude").symlink_to("tooling")
    (project.root / "alias").symlink_to(".taskp")
    paths = [".git/hooks/pre-commit", ".GIT/config", "a/.tasak/p.py", ".agents/x", "a/tasak.yaml"]
    paths += [".taskp/config.toml", "alias/config.toml", "tooling/settings.json"]
    paths += [".mcp.json", ".vscode/tasks.json", ".husky/pre-commit", ".envrc"]
    results = use(*(call("write", path=path, content="x") for path in [*paths, ".gitignore"]))
    assert all("may be executed later) was declined" in result for result in results[:-1])
    assert not any((project.root / path).exists() for path in paths)
    assert results[-1] == "Created .gitignore."


def test_a_project_below_such_a_folder_is_an_ordinary_one(use, project):
    tree = project.write(".claude/worktrees/a/.git", "").parent
    assert use(call("write", path="f", content="x"), at=tree, cwd=tree) == "Created f."


def test_at_home_hidden_files_are_not_part_of_the_project(use, project):
    project.write(project.home / ".ssh/id", "private")
    project.write(project.home / "notes", "private")
    key, profile, found = use(
        call("read", path=".ssh/id"),
        call("write", path=".bashrc", content="x"),
        call("grep", pattern="private"),
        at=project.home,
        cwd=project.home,
    )
    assert "was declined" in key and "was declined" in profile
    assert found == "notes:1:private"


def test_at_home_launch_agents_are_not_part_of_the_project(use, project):
    calls = (
        call("write", path=f"{name}/LaunchAgents/x", content="x") for name in ("Library", "library")
    )
    assert all("was declined" in each for each in use(*calls, at=project.home, cwd=project.home))


def test_an_input_that_names_home_does_not_open_its_key_stores(use, project):
    project.write(project.home / ".ssh/id", "private")
    project.write(project.home / "notes", "text")
    calls = call("read", path="~/.ssh/id"), call("read", path="~/notes")
    key, notes = use(*calls, declare=[{"name": "where"}], inputs={"where": "~"})
    assert "was declined" in key and notes == "text"


def test_with_approve_one_write_is_one_question(use, project, person, outside):
    (project.root / "innocent").symlink_to(outside)
    person.agrees = True
    calls = call("write", path="innocent", content="x"), call("write", path="f", content="x")
    use(*calls, approve=True)
    assert person.asked == [f"writing {outside} (outside the project)", "the call to write"]
    assert outside.read_text() == "x"


def test_files_that_may_hold_keys_need_approval(use, project):
    names = [".env", "api/.env.local", "prod.ENV", ".envrc"]
    for name in [*names, ".env.example", "venv/.env/lib.py"]:
        project.write(name, "KEY=private\n")
    (project.root / "notes.txt").symlink_to(".env")
    *refused, found, created = use(
        *(call("read", path=name) for name in [*names, "notes.txt"]),
        call("grep", pattern="KEY", path=".env"),
        call("edit", path=".env", oldString="KEY=p", newString="KEY=p"),
        call("write", path=".env", content=""),
        call("grep", pattern="KEY"),
        call("write", path="new/.env", content="A=1"),
    )
    assert all("(it may contain keys) was declined" in result for result in refused), refused
    assert found == ".env.example:1:KEY=private\nvenv/.env/lib.py:1:KEY=private"
    assert created == "Created new/.env."
    assert use(call("read", path=".env"), no_sandbox=True) == "KEY=private\n"


def test_the_person_sees_the_whole_call_with_each_value_set_apart(use, person):
    use(call("write", path="../a", content="one\npath: b"))
    assert person.shown == ["path: ../a\ncontent:\n  one\n  path: b"]


def test_a_checkout_that_holds_the_home_directory_is_still_the_project(use, project):
    base = project.home.parent
    for name in (".git/HEAD", "src/a.py", "home/.ssh/id"):
        project.write(base / name, "text")
    calls = call("read", path="src/a.py"), call("read", path="home/.ssh/id")
    source, key = use(*calls, at=project.home, cwd=base)
    assert source == "text" and "was declined" in key
