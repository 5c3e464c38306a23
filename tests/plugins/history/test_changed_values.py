"""An undo or a resume acts with the values that the work was done with, or stops."""

import pytest

DROP = ("undo", 'echo "drop $DB" >>marks')


@pytest.mark.parametrize("now", ["DB=prod\n", ""])
def test_runs_undo_stops_if_a_dotenv_file_has_changed(project, book, now):
    project.write(".env", "DB=staging\n")
    book.write("true", DROP, "false", keys="dotenv: .env")
    book.start(undo=False)
    project.write(".env", now)
    assert (project.run("runs", "undo", "--yes").code, book.marks) == (5, [])
    project.write(".env", "DB=staging\n")
    assert (project.run("runs", "undo").code, book.marks) == (0, ["drop staging"])


def test_runs_undo_stops_if_a_secret_step_gives_a_new_value(project, book):
    book.write(("secret capture=t", "echo token-$$"), ("undo", "echo {{t}} >>marks"), "false")
    book.start(undo=False)
    assert (project.run("runs", "undo", "--yes").code, book.marks) == (5, [])


def test_each_undo_gets_its_own_secret_capture(book):
    revoke = ("undo", "echo {{t}} >>marks")
    fetch = [("secret capture=t", f"echo token-{n}") for n in (1, 2)]
    book.write(fetch[0], revoke, fetch[1], revoke, "false")
    book.start()
    assert book.marks == ["token-2", "token-1"]


def test_runs_undo_does_not_go_without_the_secret_of_a_need(project, book):
    url = "postgres://app:s3cr3t-pw@staging/shop"
    book.write(f"export DATABASE_URL={url}", name="setup")
    book.write("true", ("undo", "env | grep -c @staging >>marks"), "false", keys="needs: setup")
    book.start(undo=False)
    refused = project.run("runs", "undo", "--yes")
    assert (refused.code, book.marks) == (5, []) and "--use-env DATABASE_URL" in refused.err
    undone = project.run("runs", "undo", "--use-env", "DATABASE_URL", env={"DATABASE_URL": url})
    assert (undone.code, book.marks) == (0, ["1"])


def test_a_resumed_row_notices_that_a_shared_need_gave_a_new_secret(project, book):
    book.write("export DB_PASSWORD=pw-$$-of-the-day", name="setup")
    use = 'echo "$DB_PASSWORD" >>marks'
    keys = "needs: setup\ninputs: [{name: host}]"
    book.write(use, f"test {{{{host}}}} = a -o -e mended; {use}", keys=keys)
    project.write("rows.csv", "host\na\nb\n")
    book.fail("--each", "rows.csv")
    book.mend()
    assert "DB_PASSWORD has a new value" in book.question()


def test_a_plain_variable_of_a_need_stays_its_own_after_a_resume(book):
    book.write("export A=1; plain=2", name="setup")
    book.write('test -e mended; echo "$A$plain" >>marks', keys="needs: setup")
    book.start()
    book.mend()
    assert book.again().ok and book.marks == ["1"]


def test_a_child_that_is_not_recorded_says_that_it_cannot_be_undone(book):
    book.write("true", DROP, name="child", keys="history: false")
    book.write("taskp run child", "false")
    assert "its parent cannot undo it" in book.fail().err


def test_a_left_out_cd_does_not_move_later_steps(project, book):
    project.write("build/x", "")
    book.write("cd build", "ls >>../marks", keys="keep_cwd: true")
    assert "--set PWD=" in book.fail("--from", "2").err
    assert project.run("run", "book", "--from", "2", "--set", "PWD=build").code == 0
    assert book.marks == ["x"]


def test_runs_undo_stops_if_the_variables_of_a_hook_have_expired(project, book):
    book.write("true", DROP, "false", keys="hooks: {before: DB=staging}")
    book.start(undo=False)
    for path in book.checkpoints:
        path.unlink()
    assert (project.run("runs", "undo", "--yes").code, book.marks) == (5, [])


@pytest.mark.parametrize(
    ("commit", "start"), [("kill -TERM $PPID; sleep 5", "3"), ("mkdir once", "2")]
)
def test_a_commit_that_from_skips_or_repeats_still_ends_the_undo(project, book, commit, start):
    book.write("DB=old", DROP, ("commit", commit), "false")
    project.run("run", "book")
    assert "Nothing above step 2" in book.refusal("--from", start)
    project.run("resume")
    project.run("runs", "undo")
    assert book.marks == []


def test_resume_and_undo_ask_before_they_work_in_another_directory(project, book):
    project.write("a/x", ""), project.write("b/x", "")
    steps = "true", ("undo", "rm x"), "test -e ../mended"
    book.write(*steps, keys='cwd: "{{dir}}"\ninputs: [{name: dir}]')
    book.start({"dir": "a"}, undo=False)
    assert "cwd has changed" in book.question("--set", "dir=b")
    book.write(*steps, keys="cwd: b\ninputs: [{name: dir}]")
    assert project.run("runs", "undo").code == 5 and (project.root / "b/x").exists()


def test_force_does_not_go_on_in_the_old_directory_after_a_failed_cd(book):
    book.write("cd missing", "echo here >>marks", keys="keep_cwd: true")
    assert "whose cd failed" in book.fail("--force").err and book.marks == []


def test_a_child_in_a_directory_that_is_gone_does_not_hold_up_the_undo(book):
    book.write("true", name="child")
    book.write("DB=old", DROP, "mkdir d; cd d; taskp run child; rmdir ../d", "false")
    book.start()
    assert book.marks == ["drop old"]


def test_a_childs_undo_gets_the_secret_that_its_hook_exported(book):
    keys = "hooks: {before: export API_TOKEN=token-$$-of-the-day}"
    use = 'echo "$API_TOKEN" >>marks'
    book.write(use, ("undo", use), name="child", keys=keys)
    book.write("taskp run child", "false")
    book.start()
    first, second = book.marks
    assert first == second


def test_a_commit_in_a_row_ends_the_undo_of_the_run_above_the_batch(project, book):
    project.write("rows.csv", "host\na\n")
    book.write(("commit", "true"), name="child", keys="inputs: [{name: host}]")
    book.write("DB=old", DROP, "taskp run child --each rows.csv", "false")
    assert book.start().committed and book.marks == []


def test_a_resumed_child_prints_the_output_of_its_needs_again(book):
    book.write("echo a", name="setup")
    book.write("echo b", name="child", keys="needs: setup")
    book.write(("capture=v", "taskp run child; test -e mended"), "echo {{v}} >>marks")
    book.start()
    book.mend()
    assert book.again().ok and book.marks == ["a", "b"]


def test_resume_takes_a_new_token_from_a_dotenv_file_but_asks_about_a_new_url(project, book):
    line = "API_TOKEN=token-of-{}\nREDIS_URL=redis://app:s3cr3t-pw@{}/0\n"
    project.write(".env", line.format("monday", "staging"))
    book.write("env >/dev/null", "test -e mended", keys="dotenv: .env")
    book.start()
    book.mend()
    project.write(".env", line.format("monday", "prod"))
    assert "REDIS_URL has a new value" in book.question()
    project.write(".env", line.format("tuesday", "staging"))
    assert book.again().ok


def test_force_does_not_pass_on_an_older_value_for_a_capture_that_failed(book):
    use = "echo {{v}} >>marks"
    book.write(("capture=v", "echo old"), ("undo", use), ("capture=v", "false"), f"{use}; {use}")
    book.fail("--force")
    assert book.marks == ["old"]


def test_a_new_value_does_not_abandon_the_work_of_a_half_done_step(project, book):
    make = "echo make {{name}} >>marks; test -e mended"
    book.write(make, ("undo always", "echo drop {{name}} >>marks"), keys="inputs: [{name: name}]")
    book.fail("--set", "name=old", "--no-undo")
    book.mend()
    assert "--accept abandon" in book.question("--set", "name=new")
    assert "half done" in book.question("--set", "name=new", "--from", "1")
    assert project.run("runs", "undo").code == 0
    book.resume("--set", "name=new")
    assert book.marks == ["make old", "drop old", "make new"]
