"""Which skills are visible from where, and which one a name means."""

import pytest


def echo(project, name, text, at):
    return project.skill(name, f"---\ndescription: {text}\n---\n```sh\necho {text}\n```\n", at=at)


def listed(project, *flags, cwd=None):
    return [(s["name"], s["scope"]) for s in project.run("list", "--json", *flags, cwd=cwd).json]


def test_under_home_nearer_scopes_win(project):
    work = project.home / "work"
    app = work / "app"
    for name, at in [
        ("a", app),
        ("a", work),
        ("b", work),
        ("b", project.home),
        ("c", project.home),
    ]:
        echo(project, name, at.name, at)
    assert listed(project, cwd=app) == [("a", "local"), ("b", "parent"), ("c", "global")]
    assert listed(project, "--local", cwd=app) == [("a", "local"), ("b", "parent")]
    assert listed(project, "--global", cwd=app) == [("b", "global"), ("c", "global")]
    assert listed(project, cwd=project.home) == [("b", "global"), ("c", "global")]
    assert project.run("a", cwd=app).out == "app\n"


def test_outside_home_discovery_climbs_to_the_git_root_and_no_further(project):
    repository = project.root / "repo"
    deep = repository / "src/deep"
    deep.mkdir(parents=True)
    echo(project, "outer", "x", project.root)
    echo(project, "build", "x", repository)
    assert listed(project, cwd=deep) == []
    project.write("repo/.git", "gitdir: elsewhere")
    assert listed(project, cwd=deep) == [("build", "parent")]


def test_isolate_hides_parent_and_global_skills(project):
    echo(project, "mine", "x", project.root)
    echo(project, "other", "x", project.home)
    project.config("isolate = true")
    assert listed(project) == [("mine", "local")]
    assert project.run("other").code == 2


@pytest.mark.parametrize("content", [b"---\nname: [\n---\n", b"\xff\xfe-\0", b"no step", None])
def test_a_broken_skill_is_shown_and_never_falls_through(project, content):
    echo(project, "s", "global", project.home)
    path = project.skill("s", content or b"")
    if content is None:
        path.unlink()
        path.symlink_to("nowhere")
    (entry,) = project.run("list", "--json").json
    assert (entry["name"], entry["scope"], entry["path"]) == ("s", "local", str(path))
    assert entry["error"].startswith(str(path))
    assert "broken: .taskp/skills/s/SKILL.md" in project.run("list").out
    assert project.run("s")[:2] == (3, "")


def test_list_follows_an_edit(project):
    echo(project, "s", "one", project.root)
    project.run("list")
    path = echo(project, "s", "two", project.root)
    assert project.run("list", "--json").json == [
        {"name": "s", "description": "two", "scope": "local", "path": str(path)}
    ]


def test_a_description_cannot_draw_on_the_screen(project):
    project.skill("s", '---\ndescription: "a\\e[2Jb"\n---\n```sh\ntrue\n```\n')
    for words in (["list"], ["show", "s"], []):
        assert "a\\x1b[2Jb" in project.run(*words).out


@pytest.mark.parametrize("name", ["deplyo", "../skills/deploy", ".."])
def test_an_unknown_name_exits_2(project, name):
    echo(project, "deploy", "x", project.root)
    outcome = project.run("run", name)
    assert outcome.code == 2 and f'no skill named "{name}"' in outcome.err
    assert name != "deplyo" or 'did you mean "deploy"?' in outcome.err
