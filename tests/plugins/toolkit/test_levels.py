import subprocess
import sys

import pytest

from taskp import TaskpError, list_skills


def says(name, text):
    return f"{name}: {{type: cmd, name: Says {text}, command: echo {text}}}\n"


def names(project, cwd=None):
    workspace = project.workspace()
    return sorted(listing.name for listing in list_skills(workspace.at(cwd or project.root)))


@pytest.fixture
def levels(project, kit):
    kit.write(
        "header: Mine\n" + says("a", "home") + says("b", "home"), project.home / ".tasak/tasak.yaml"
    )
    kit.write(says("b", "top") + says("c", "top"))
    kit.write("header: Inner\n" + says("c", "plain") + says("d", "plain"), "sub/tasak.yaml")
    kit.write(says("d", "hidden"), "sub/.tasak/tasak.yaml")
    return project.root / "sub"


def test_enabled_apps_add_up_and_the_nearest_definition_wins(project, kit, levels):
    outputs = [kit.run(name, cwd=levels).output for name in "abcd"]
    assert outputs == ["home\n", "top\n", "plain\n", "hidden\n"]
    overview = "Inner\n\nc  Says plain\nd  Says hidden\nb  Says top\na  Says home\n"
    assert project.run(cwd=levels).out.startswith(overview)
    assert "shadows your global skill b" in project.run("b").err


def test_isolate_drops_everything_above(project, kit, levels):
    kit.write("apps_config: {isolate: true, enabled_apps: [c]}\n" + says("c", "top"))
    assert names(project, levels) == ["c", "d"]
    project.config("isolate = true", at=levels)
    kit.write(says("e", "top"))
    assert names(project, levels) == ["c", "d"]


def test_isolate_hides_the_functions_of_tasak_above_it(project, kit):
    project.write(project.home / ".tasak/plugins/a.py", "def theirs(): ...")
    project.write(project.home / ".taskp/plugins/a.py", "def native(): ...")
    project.write(".tasak/plugins/a.py", "def ours(): ...")
    assert names(project, project.root) == ["native", "ours", "theirs"]
    kit.write("apps_config: {isolate: true}")
    assert names(project, project.root) == ["native", "ours"]
    assert project.run("theirs").code == 2


def test_tasak_config_names_the_only_file(project, kit, levels):
    project.env["TASAK_CONFIG"] = str(kit.write(says("z", "chosen"), project.home / "other.yaml"))
    assert names(project) == ["z"]
    project.env["TASAK_CONFIG"] = "gone.yaml"
    with pytest.raises(TaskpError, match=r"cannot read gone\.yaml"):
        kit.run("b")


def test_a_projects_commands_start_in_it_and_your_own_where_you_are(project, kit, levels):
    kit.write("mine: {type: cmd, command: pwd}", project.home / ".tasak/tasak.yaml")
    kit.write('ours: {type: cmd, command: "pwd; echo $TASKP_CWD"}', ".tasak/tasak.yaml")
    assert kit.run("mine", cwd=levels).output == f"{levels}\n"
    assert kit.run("ours", cwd=levels).output == f"{project.root}\n{levels}\n"


def test_an_app_that_is_not_enabled_says_so_and_hides_nothing(project, kit):
    kit.write("apps_config: {enabled_apps: [gone]}\n" + says("off", "x") + says("goon", "x"))
    assert names(project) == ["gone"]
    outcome = project.run("off")
    assert outcome.code == 2 and "the app off is not enabled" in outcome.err
    assert 'did you mean "goon"' in project.run("gone").err
    project.skill("off", "```sh\necho skill\n```", at=project.home)
    assert kit.run("off").output == "skill\n"


def test_a_broken_file_is_never_passed_over(project, kit):
    kit.write(says("deploy", "home") + says("other", "home"), project.home / ".tasak/tasak.yaml")
    project.write("tasak.yaml", "deploy:\n  type: cmd\n command: [\n")
    for words in (["deploy"], ["unheard"], ["check"]):
        outcome = project.run(*words)
        assert outcome.code == 3 and "tasak.yaml:3" in outcome.out + outcome.err
    outcome = project.run("other")
    assert outcome.out == "home\n" and "invalid YAML" in outcome.err
    assert "broken: tasak.yaml:3" in project.run().out


@pytest.mark.parametrize(
    ("app", "message"),
    [
        ("{type: cdm, command: x}", "must be one of"),
        ("{command: x}", 'needs the key "type"'),
        ("{type: cmd}", 'needs the key "meta.command"'),
        ("{type: docs, meta: {directory: ., exlude: [a]}}", 'unknown key "bad.meta.exlude"'),
        ("{type: docs, meta: {directory: .}, exclude: [a]}", "exclude belongs under meta"),
        ("{type: docs, meta: {directory: nowhere}}", "is not a directory"),
        ("{type: docs, meta: {directory: ., exclude: 'a, b'}}", "taken as one glob"),
        ("{type: cmd, command: a, meta: {command: b}}", "both here and next to meta"),
        ("{type: mcp}", 'needs the key "meta.command"'),
        ("{type: python-plugin}", "there is no script"),
        ("just text", "must be a table"),
        ("", "must be a table"),
    ],
)
def test_a_faulty_app_is_the_only_one_broken(project, kit, app, message):
    kit.write(says("good", "fine") + f"bad: {app}")
    with pytest.raises(TaskpError, match=message) as raised:
        kit.run("bad")
    assert raised.value.place.line == 2
    assert [each.name for each in list_skills(project.workspace()) if each.error] == ["bad"]
    assert kit.run("good").ok


def test_a_foreign_key_is_only_a_warning(project, kit):
    kit.write("app: {type: cmd, command: echo hi, owner: ops}")
    assert kit.run("app").output == "hi\n"
    outcome = project.run("check")
    assert outcome.code == 0 and 'warning: unknown key "app.owner"' in outcome.out


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ("type: cmd, command: echo hi, cwd: web", 'unknown key "app.cwd"'),
        ("type: cmd, meta: {command: echo hi, env: {A: b}}", "meta.env has no effect"),
        ("type: cmd, command: echo hi, commands: [a]", "commands has no effect"),
        (
            "type: curated, commands: [{name: go, owner: ops, backend: {command: echo hi}}]",
            'unknown key "app.commands.0.owner"',
        ),
        (
            "type: curated, commands: [{name: go, params: [{name: --env}],"
            " backend: {command: (echo hi)}}]",
            "--env has no effect",
        ),
    ],
)
def test_a_run_says_what_it_ignores(project, kit, keys, warning):
    kit.write(says("good", "fine") + f"app: {{{keys}}}")
    outcome = project.run("app")
    assert (outcome.code, outcome.out) == (0, "hi\n") and warning in outcome.err
    assert project.run("good").err == ""


def test_a_file_from_windows_reads_like_a_clean_one(project, kit):
    text = "apps_config:\n enabled_apps: [a]\na:\n Type: CMD\n command: |\n  words 1\n  words 2\n"
    project.write("tasak.yaml", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert kit.run("a", arguments=["x"]).output == "[1]\n[2][x]\n"
    project.write("tasak.yaml", text.encode("utf-16"))
    with pytest.raises(TaskpError, match="UTF-16"):
        kit.run("a")


def test_scripts_run_once_they_are_enabled(project, kit):
    script = 'import sys\nDESCRIPTION = "Counts"\nprint(sys.argv[1:])\nsys.exit(7)\n'
    project.write(project.home / ".tasak/plugins/python/count.py", script)
    project.write("more/note.py", '"""Notes things.\n\nAt length."""\nprint("noted")')
    kit.write("apps_config: {enabled_apps: [count]}\nplugins: {python: {search_paths: [more]}}")
    assert names(project) == ["count"]
    assert project.run("count", "-x", "a b")[:2] == (7, "['-x', 'a b']\n")
    kit.write("apps_config: {}\nplugins: {python: {auto_enable_all: ./more}}")
    assert project.run().out.startswith("note   Notes things.\ncount  Counts\n")
    kit.write("other: {type: python-plugin, meta: {plugin_path: more/note.py}}")
    assert kit.run("other").output == "noted\n"


def test_a_project_chooses_the_python_of_its_own_scripts_only(project, kit):
    project.write(project.home / ".tasak/plugins/python/mine.py", "print('mine')")
    project.write(".tasak/plugins/python/ours.py", "")
    kit.program("py", "echo chosen")
    kit.write(
        "apps_config: {}\nplugins: {python: {auto_enable_all: true, python_executable: ./py}}"
    )
    assert [kit.run(name).output for name in ("mine", "ours")] == ["mine\n", "chosen\n"]
    project.write(".tasak/plugins/python/mine.py", "")
    assert "shadows your global skill mine" in project.run("mine").err


@pytest.mark.parametrize("has_toolkit", [False, True])
def test_a_run_imports_no_parser_and_nothing_for_files_that_are_absent(project, kit, has_toolkit):
    kit.cmd("words") if has_toolkit else project.skill("app", "```sh\ntrue\n```")
    code = "import sys, taskp; taskp.run('app'); print(*sys.modules)"
    for _ in ("cold", "warm"):
        ran = subprocess.run(
            [sys.executable, "-c", code], cwd=project.root, env=project.env, capture_output=True
        )
    ours = ("taskp_docs.", "taskp_functions.", *(() if has_toolkit else ("taskp_toolkit.",)))
    modules = ran.stdout.decode().split()
    assert "taskp_toolkit" in modules
    assert [m for m in modules if m.startswith((*ours, "yaml", "msgspec", "pathspec"))] == []
