"""`taskp resume` on a batch."""

import pytest

FLAKY = "echo {{name}} >>marks; [[ {{name}} != bad* || -e mended ]]"
PASSWORD = "{name: name}, {name: token, type: password, default: none}"


@pytest.fixture
def failed(batch):
    batch.skill(FLAKY)
    batch.rows("name\na\nbad\na\nb\n")
    assert batch.run().code == 1
    (batch.project.root / "marks").unlink()
    return batch


def test_only_rows_that_did_not_succeed_run_again(failed, project):
    assert project.run("resume").code == 1
    assert "echo bad" in project.run("resume", "--dry-run").out
    project.write("mended", "")
    done = project.run("resume")
    assert (done.code, failed.column(done.out, "row"), failed.marks) == (0, [2], ["bad", "bad"])
    assert "4 of 4 rows succeeded" in done.err
    assert project.run("runs").out.count("s --each rows.csv  success") == 1


def test_rows_may_be_mended_moved_and_added(failed, project):
    failed.rows("Name;#why\nb;\nnew;\na;\ngood;typo\na;\na;\nbad;\n")
    assert project.run("resume").code == 1
    assert failed.marks == ["new", "good", "a", "bad"]
    failed.rows("name\na\nb\na\nnew\ngood\na\n")
    assert (project.run("resume").code, len(failed.marks)) == (0, 4)


def test_an_edited_success_runs_again_only_when_approved(failed, project):
    failed.rows("name\na\nbad\na\nB\n")
    refused = project.run("resume")
    assert (refused.code, failed.marks) == (5, [])
    assert "has lost 1 row that already ran" in refused.err and "row 4" in refused.err
    project.run("resume", "--yes")
    assert failed.marks == ["bad", "B"]


def test_a_success_is_remembered_while_the_file_lacks_it(failed, project):
    for content in ("name\nbad\n", "name\nb\na\nbad\na\n"):
        failed.rows(content)
        project.run("resume")
    assert failed.marks == ["bad", "bad"]


def test_what_cannot_be_resumed_is_refused(failed, project):
    assert 'no step "7"' in project.run("resume", "--from", "7").err
    assert "--message does not apply" in project.run("resume", "--message", "hi").err
    row = project.run("runs", "--all", "--json").json[0]
    assert "is a part of" in project.run("resume", row["run_id"]).err
    (project.root / "rows.csv").unlink()
    assert "no such file" in project.run("resume").err
    assert failed.marks == []


def test_shared_values_and_flags_carry_over_and_set_mends_one(batch, project):
    inputs = "{name: name}, {name: one}, {name: two}"
    batch.skill("echo skipped", "echo {{name}}{{one}}{{two}}; test {{two}} = y", inputs=inputs)
    batch.rows("name\na\n")
    batch.run("--one", "007", "--two", "x", "--from", "2")
    done = project.run("resume", "--set", "two=y")
    assert (done.code, batch.column(done.out, "output")) == (0, ["a007y\n"])


def test_a_shared_password_is_needed_again_although_it_has_a_default(batch, project):
    batch.skill(f"test {{{{token}}}} = hunter'2'; {FLAKY}", inputs=PASSWORD + ", {name: url}")
    batch.rows("name\nbad\n")
    given = ["--set", "token=hunter2", "--set", "url=https://u:hunter2@host"]
    batch.run(*given)
    project.write("mended", "")
    assert "missing inputs: token, url" in project.run("resume").err
    assert project.run("resume", *given).code == 0
    assert b"hunter2" not in batch.stored


def test_rows_from_stdin_are_remembered(batch, project):
    batch.skill(FLAKY)
    project.run("run", "s", "--each", "-", stdin='{"name": "a"}\n{"name": "bad"}\n')
    assert project.run("resume").code == 1
    project.write("mended", "")
    assert (project.run("resume").code, batch.marks) == (0, ["a", "bad", "bad", "bad"])


def test_rows_from_stdin_with_passwords_are_piped_in_again(batch, project):
    batch.skill("echo {{token}} >>marks; test {{token}} != wrong-one", inputs=PASSWORD)
    project.run("run", "s", "--each", "-", stdin="name,token\na,wrong-one\na,hunter2\n")
    assert b"hunter2" not in batch.stored
    assert "Pipe them into" in project.run("resume").err
    assert project.run("resume", stdin="name,token\na,right-one\na,hunter2\n").code == 0
    assert batch.marks == ["wrong-one", "hunter2", "right-one"]


def test_a_row_under_way_at_a_kill_runs_again_only_when_approved(batch, project):
    batch.skill("echo {{name}} >>marks; until [[ {{name}} != b || -e go ]]; do sleep 0.02; done")
    batch.rows("name\na\nb\nc\n")
    process = batch.spawn()
    project.wait_for(lambda: len(batch.marks) == 2)
    process.kill()
    process.wait()
    assert "still running" in project.run("resume", "--yes").err
    project.write("go", "")
    project.wait_for(lambda: "row 2 started but never reported" in project.run("resume").err)
    assert batch.marks == ["a", "b", "c"]
    assert (project.run("resume", "--yes").code, batch.marks) == (0, ["a", "b", "c", "b"])


def test_a_row_continues_at_the_step_that_failed_unless_from_says_otherwise(batch, project):
    batch.skill("export N={{name}}; echo $N >>marks", "test -e mended; echo $N-done >>marks")
    batch.rows("name\na\n")
    batch.run()
    assert (project.run("resume").code, batch.marks) == (1, ["a"])
    project.write("mended", "")
    assert (project.run("resume", "--from", "1").code, batch.marks) == (0, ["a", "a", "a-done"])


def test_rows_that_differ_only_in_a_password_are_told_apart(batch, project):
    batch.skill("[[ {{token}} = first-pw || -e mended ]]; echo {{token}} >>marks", inputs=PASSWORD)
    batch.rows("name,token\na,first-pw\na,second-pw\n")
    batch.run()
    batch.rows("name,token\na,second-pw\n")
    project.write("mended", "")
    assert project.run("resume", "--accept", "repeat").code == 0
    assert batch.marks == ["first-pw", "second-pw"] and b"second-pw" not in batch.stored


def test_which_of_two_equal_rows_was_removed_is_a_question(batch, project):
    batch.skill("[[ ! -e marks || -e mended ]]; echo {{name}} >>marks")
    batch.rows("name\na\na\n")
    batch.run()
    batch.rows("name\na\n")
    refused = project.run("resume", "--yes")
    assert refused.code == 5 and "--accept repeat" in refused.err


@pytest.mark.parametrize(
    ("keys", "flags"), [("max_failures: 2", []), ("", ["--max-failures", "2"])]
)
def test_no_row_starts_after_the_last_failure_allowed(batch, project, keys, flags):
    batch.skill(FLAKY, keys=keys)
    batch.rows("name\nbad1\na\nbad2\nb\n")
    done = batch.run(*flags)
    assert "limit of 2 failures; 1 of 4 rows succeeded, 2 failed, 1 not run" in done.err
    assert "row 3 name=bad2" in project.run("runs", "show").out
    project.write("mended", "")
    assert (project.run("resume").code, batch.marks[3:]) == (0, ["bad1", "bad2", "b"])


def test_a_line_end_inside_a_quoted_cell_is_unchanged(batch):
    batch.skill("printf %s {{name}}")
    batch.rows('name\r\n"a\r\nb\rc\nd"\r\ne\r\n')
    assert batch.column(batch.run().out, "output") == ["a\r\nb\rc\nd", "e"]


def test_another_shared_value_than_rows_succeeded_with_is_a_question(batch, project):
    batch.skill(FLAKY, inputs="{name: name}, {name: env}, {name: url}")
    batch.rows("name\na\nbad\n")
    url = ["--set", "url=pg://app:s3cr3t-pw@db"]
    batch.run("--env", "staging", *url)
    assert b"s3cr3t" not in batch.stored
    refused = project.run("resume", "--yes", "--set", "env=prod", *url)
    assert refused.code == 5 and "--accept inputs" in refused.err


def test_remaining_rows_ask_before_they_use_an_edited_dotenv_file(batch, project):
    batch.skill("test {{name}} = a -o -e mended; echo $TARGET >>marks", keys="dotenv: [.env]")
    batch.rows("name\na\nb\nc\n")
    project.write(".env", "TARGET=staging\n")
    assert batch.run("--max-failures", "1").code == 1
    project.write("mended", "")
    project.write(".env", "TARGET=prod\n")
    asked = project.run("resume", "--yes")
    assert (asked.code, batch.marks) == (5, ["staging"])
    assert "TARGET has a new value" in asked.err
    assert project.run("resume", "--accept", "values").code == 0
    assert batch.marks == ["staging", "prod", "prod"]


def test_a_dotenv_file_that_no_finished_row_had_may_be_fixed(batch, project):
    batch.skill('test "$TARGET" != bad; echo $TARGET >>marks', keys='dotenv: [".env.{{name}}"]')
    batch.rows("name\na\nb\n")
    project.write(".env.a", "TARGET=one\n")
    project.write(".env.b", "TARGET=bad\n")
    assert batch.run().code == 1
    project.write(".env.b", "TARGET=two\n")
    assert (project.run("resume").code, batch.marks) == (0, ["one", "two"])
