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


def test_a_file_that_is_no_export_adds_nothing(project, book, elsewhere):
    book.write("false")
    export = project.run("runs", "export", book.start().run_id).json
    export["runs"][0]["record"][0]["id"] = "../../x"
    for content in ("", "[]", json.dumps(export)):
        refused = elsewhere.run("runs", "import", "-", stdin=content)
        assert refused.code == 1 and "is not the output of" in refused.err
    assert not (elsewhere.home / ".local/state/taskp/runs").exists()
