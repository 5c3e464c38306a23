"""Finishing a run on another machine, with the checkout at another path."""

import json
import shutil

import pytest

from taskp.testing import Project


@pytest.fixture
def elsewhere(project, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("elsewhere"))


def test_a_stopped_run_and_its_child_continue_in_another_checkout(project, book, elsewhere):
    keys = "inputs: [{name: pw, type: password, env: PW}]"
    book.write("echo up >>marks", ("confirm", "echo go >>marks"), name="child")
    last = "echo $T {{v}} {{__cwd__}} >>marks"
    first = ("capture=v", "export T=staging; echo 7; echo {{pw}} >&2")
    book.write(first, "taskp run child", last, keys=keys)
    run_id = book.start(env={"PW": "hunter22"}).run_id
    refused = project.run("runs", "export", run_id)
    assert (refused.code, refused.out) == (1, "")
    assert ": T\n" in refused.err and "--with-variables" in refused.err
    export = project.run("runs", "export", run_id, "--with-variables").out
    assert "hunter22" not in export

    shutil.copytree(project.root / ".taskp", elsewhere.root / ".taskp")
    assert elsewhere.run("runs", "import", "-", stdin=export).out == f"{run_id}\n"
    done = elsewhere.run("resume", "--yes", env={"PW": "hunter22"})
    assert done.code == 0, done
    assert (elsewhere.root / "marks").read_text() == f"go\nstaging 7 {elsewhere.root}\n"
    assert "already in this machine" in elsewhere.run("runs", "import", "-", stdin=export).err


@pytest.mark.parametrize(
    ("step", "keys"),
    [
        ('taskp run child --out "$PWD/marks"', ""),
        ("true", "needs: [{skill: child, set: {out: '{{__project__}}/marks'}}]"),
    ],
)
def test_a_child_that_was_given_the_old_path_is_not_repeated(project, book, elsewhere, step, keys):
    steps = ("echo up >>{{out}}", ("confirm", "echo go >>{{out}}"))
    book.write(*steps, name="child", keys="inputs: [{name: out}]")
    book.write(step, keys=keys)
    export = project.run("runs", "export", book.start().run_id).out
    shutil.copytree(project.root / ".taskp", elsewhere.root / ".taskp")
    elsewhere.run("runs", "import", "-", stdin=export)
    asked = elsewhere.run("resume", "--yes")
    assert asked.code == 5 and "--accept inputs" in asked.err
    assert elsewhere.run("resume", "--yes", "--accept", "inputs").code == 0
    assert (elsewhere.root / "marks").read_text() == "go\n"


def test_a_file_that_is_no_export_adds_nothing(project, book, elsewhere):
    book.write("false")
    export = project.run("runs", "export", book.start().run_id).json
    export["runs"][0]["record"][0]["id"] = "../../x"
    for content in ("", "[]", json.dumps(export)):
        refused = elsewhere.run("runs", "import", "-", stdin=content)
        assert refused.code == 1 and "is not the output of" in refused.err
    assert not (elsewhere.home / ".local/state/taskp/runs").exists()
