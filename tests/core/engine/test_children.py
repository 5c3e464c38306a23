"""What a run and a `taskp run` in one of its steps or hooks share."""

import json

import pytest

import taskp

SECRET = "s3cr3t-of-the-child"


def write(project, name, *steps, keys=""):
    pairs = (("", step) if isinstance(step, str) else step for step in steps)
    body = "".join(f"```bash {attributes}\n{code}\n```\n" for attributes, code in pairs)
    project.skill(name, f"---\ndescription: d\n{keys}\n---\n{body}".encode())


def run(project, **options):
    return taskp.run("parent", cwd=project.root, env=project.env, **options)


def stored(project):
    files = [*project.home.rglob("*"), *(project.root.parent / "tmp").rglob("*")]
    return "".join(path.read_text(errors="replace") for path in files if path.is_file())


@pytest.fixture
def gated(project):
    write(project, "child", ("confirm id=go", "echo done"))
    return project


def test_a_stopped_child_stops_its_parent_and_runs_no_failure_hook(gated):
    write(gated, "parent", "taskp run child", keys="hooks: {on_failure: touch restored}")
    result = run(gated)
    assert (result.status, result.exit_code) == ("stopped", 5)
    assert "child stopped: step 1" in result.error.message
    assert "--yes-to child/go" in result.log
    assert not (gated.root / "restored").exists()


def test_a_stopped_child_of_a_before_hook_stops_its_parent(gated):
    write(gated, "parent", "true", keys="hooks: {before: taskp run child}")
    assert run(gated).status == "stopped"


def test_a_command_that_merely_exits_5_fails(project):
    write(project, "parent", "exit 5")
    assert run(project).status == "failed"


@pytest.mark.parametrize("flags", [{"yes": True}, {"yes_to": ["child/go"]}])
def test_approvals_reach_a_grandchild(gated, flags):
    write(gated, "middle", "taskp run child")
    write(gated, "parent", "taskp run middle")
    assert run(gated, **flags).output == "done\n"


def test_a_run_that_a_coding_agent_starts_inherits_no_approval(gated):
    write(gated, "parent", "CLAUDECODE=1 taskp run child")
    result = run(gated, yes=True, yes_to=["child/go"])
    assert (result.ok, result.output) == (False, "")


def test_a_grandchilds_secret_is_masked_in_every_run_above(project):
    project.write("vault", SECRET)
    write(project, "child", ("secret capture=pw", "cat vault"), "echo {{pw}}")
    write(project, "middle", "taskp run child")
    write(project, "parent", "taskp run middle", "cat vault >&2")
    result = run(project)
    assert result.output == f"{SECRET}\n"
    assert (result.ok, SECRET in result.log, SECRET in stored(project)) == (True, False, False)


def test_a_secret_that_no_variable_contains_is_masked_in_the_child(project):
    project.write("vault", SECRET)
    write(project, "child", "echo {{note}} >&2", keys="inputs: [{name: note}]")
    leak = 'taskp run child --note "$(cat vault)" 2>log; cat "$TMPDIR"/* >files'
    write(project, "parent", ("secret", "cat vault"), leak)
    assert run(project).ok
    assert "********" in (project.root / "log").read_text()
    files = (project.root / "files").read_text()
    assert files and SECRET not in files and json.dumps(SECRET).encode().hex() not in files
    assert SECRET not in stored(project)
    assert not list((project.root.parent / "tmp").iterdir())
