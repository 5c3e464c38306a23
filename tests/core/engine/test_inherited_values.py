"""What a run starts with is checked too: its parent's variables and files, and dotenv files."""

import pytest

HEAD = "---\ndescription: d\ninputs: [{name: x}]\n%s---\n"


@pytest.mark.parametrize(
    ("keys", "parent", "child"),
    [
        ("", 'v={{x}}; export CMD="echo ${v%.txt}"; taskp run child', 'eval "$CMD"'),
        ("", 'echo "A={{x}}" >e.env; taskp run middle', 'source ./e.env; echo "$A"'),
        ('env: {CMD: "echo {{x}}"}\n', "taskp run child", 'eval "$CMD"'),
    ],
)
def test_a_value_is_followed_into_a_child(project, keys, parent, child):
    project.skill("parent", HEAD % keys + f"```bash\n{parent}\n```\n")
    project.skill("middle", "---\ndescription: d\n---\n```bash\ntaskp run child\n```\n")
    project.skill("child", f"---\ndescription: d\n---\n```bash\n{child}\n```\n")
    refused = project.run("run", "parent", "--x", "$(touch M)")
    assert refused.code == 1
    assert "is refused" in refused.err
    assert not (project.root / "M").exists()
    assert project.run("run", "parent", "--x", "a/b").out == "a/b\n"


def test_a_child_has_its_own_unexported_variables(project):
    project.skill("parent", HEAD % "" + "```bash\ncmd={{x}}; taskp run child\n```\n")
    project.skill("child", "---\ndescription: d\n---\n```bash\ncmd='echo ok'; eval $cmd\n```\n")
    assert project.run("run", "parent", "--x", "$(touch M)").out == "ok\n"


def test_a_stand_in_for_a_variable_is_a_value(project):
    project.skill("s", "---\ndescription: d\n---\n```bash\nN=1\n```\n```bash\necho $((N))\n```\n")
    assert "is refused" in project.run("run", "s", "--from", "2", "--set", "N=a[$(touch M)]").err
    assert project.run("run", "s", "--from", "2", "--set", "N=-1").out == "-1\n"


def test_another_projects_dotenv_file_gives_data_but_no_code(project):
    text = "---\ndescription: d\ndotenv: .env\n---\n```bash\necho $A\n```\n"
    project.skill("global", text, at=project.home)
    project.skill("own", text)
    project.write(".env", "A=1\n")
    assert project.run("run", "global").out == "1\n"
    project.write(".env", "A=1\nBASH_ENV=./x.sh\n")
    project.write("x.sh", "touch M\n")
    assert project.run("run", "global").code == 4
    assert not (project.root / "M").exists()
    assert project.run("run", "own").out == "1\n"
