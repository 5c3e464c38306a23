"""A pool from a plugin, whose rows run in other processes."""

import pytest

PLUGIN = """
    import os
    from concurrent.futures import ProcessPoolExecutor
    from contextlib import contextmanager
    from multiprocessing import get_context

    from taskp import hookimpl
    from taskp_batch import Pool

    def move_out():
        os.environ["TOKEN"] = "theirs"

    @contextmanager
    def open_pool(workspace, jobs, cancel):
        with ProcessPoolExecutor(1, get_context("fork"), move_out) as executor:
            yield executor, 1

    @hookimpl(optionalhook=True)
    def taskp_pools():
        yield Pool(name="away", open=open_pool, remote=True)
"""
AWAY = ("--pool", "away")
TOKEN = "{name: name}, {name: token, type: password, env: TOKEN}"


@pytest.fixture(autouse=True)
def pool(project, batch):
    project.plugin("away", PLUGIN)
    batch.rows("name\na\nb\n")


def test_a_copy_of_the_folder_runs_with_the_worker_s_own_password(batch, project):
    batch.skill("echo {{name}} {{token}}; cd {{__skill_dir__}}; ls -A; ./tool", inputs=TOKEN)
    project.write(".taskp/skills/s/tool", "#!/bin/sh\necho ran\n").chmod(0o755)
    project.write(".taskp/skills/s/.env", "KEY=mine")
    for env in ({}, {"TOKEN": "mine"}):
        outputs = batch.column(batch.run(*AWAY, env=env).out, "output")
        assert outputs == [f"{name} theirs\nSKILL.md\ntool\nran\n" for name in "ab"]


def test_no_password_is_shipped(batch):
    batch.skill(inputs=TOKEN)
    assert "export TOKEN where each worker starts" in batch.refusal(*AWAY, "--token", "x")
    batch.skill(inputs="{name: name}, {name: token, type: password}")
    assert "give the input `env: NAME`" in batch.refusal(*AWAY)
    batch.rows("name,token\na,x\n")
    assert "passwords are not sent" in batch.refusal(*AWAY)


def test_a_link_takes_nothing_from_outside_the_folder(batch, project):
    (project.root / ".taskp/skills/s/key").symlink_to(project.write("private", "x"))
    assert "links to outside" in batch.refusal(*AWAY)


def test_a_row_whose_process_dies_is_lost_and_the_rest_are_not_run(batch):
    batch.skill("echo {{name}} >>marks; kill -9 $PPID")
    done = batch.run(*AWAY)
    assert (done.code, batch.column(done.out, "status"), batch.marks) == (1, ["lost"], ["a"])
    assert "1 lost, 1 not run" in done.err


def test_resume_asks_before_it_repeats_a_row_that_was_interrupted(batch, project):
    cancelling = """
        from concurrent.futures import ThreadPoolExecutor
        from contextlib import contextmanager

        from taskp import hookimpl
        from taskp_batch import Pool

        @contextmanager
        def open_pool(workspace, jobs, cancel):
            class Executor(ThreadPoolExecutor):
                def submit(self, work, job):
                    return super().submit(work, job, cancel)

            with Executor(1) as executor:
                yield executor, 1

        @hookimpl(optionalhook=True)
        def taskp_pools():
            yield Pool(name="away", open=open_pool, remote=True)
    """
    project.plugin("away", cancelling)
    batch.skill("echo {{name}} >>marks; [ -e go ] || { kill -INT $PPID; sleep 30; }")
    assert batch.run(*AWAY).code == -2
    project.write("go", "")
    asked = project.run("resume", "--yes")
    assert (asked.code, batch.marks) == (5, ["a", "b"])
    assert "--accept interrupted" in asked.err and "1 of 2 rows succeeded" in asked.err
    assert project.run("resume", "--accept", "interrupted").code == 0
    assert batch.marks == ["a", "b", "a"]
