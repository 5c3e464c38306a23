"""Resume restores what finished steps left behind, or stops and says what differs."""

import os
import subprocess
import time

import pytest

import taskp
from taskp_history import keep_private, kept_private, resume_message, resuming

BROKEN = "test -e mended"
RANDOM = "od -An -N9 -tx1 /dev/urandom | tr -d ' '"


def test_variables_arrays_and_functions_return_and_history_has_none_of_them(book):
    first = 'true\nexport T=stag""ing; n=4""2; a=(x "y z"); f() { echo "$n"; }'
    book.write(first, "unset PROXY", BROKEN, 'echo $T $(f) "${a[1]}" ${PROXY-no} >>marks')
    book.start(env={"PROXY": "p"})
    record, (checkpoint,) = book.records[0].read_text(), book.checkpoints
    assert "staging" not in record and "y z" not in record
    assert "staging" in checkpoint.read_text()
    assert checkpoint.stat().st_mode & 0o077 == 0
    book.mend()
    assert book.again(env={"T": "production", "PROXY": "p"}).ok
    assert (book.marks, book.checkpoints) == (["staging 42 y z no"], [])


def test_use_env_replaces_what_a_step_exported(book):
    book.write("export PROFILE=prod", BROKEN, "echo $PROFILE >>marks")
    book.start()
    book.mend()
    book.resume("--use-env", "PROFILE", env={"PROFILE": "chosen"})
    assert book.marks == ["chosen"]


def test_a_variable_that_only_an_edit_needs_is_not_taken_for_empty(book):
    book.write("dir=build", "false")
    book.start()
    assert "build" not in book.checkpoints[0].read_text()
    book.write("dir=build", 'echo "$dir/x" >>marks')
    assert "dir from step 1" in book.refusal()
    assert book.again(yes=True).ok and book.marks == ["build/x"]


def test_a_variable_that_set_gave_for_a_left_out_step_returns(book):
    book.write("export DB=staging", BROKEN, "echo $DB >>marks")
    book.fail("--from", "2", "--set", "DB=given")
    book.mend()
    assert book.again().ok and book.marks == ["given"]


def test_a_checkpoint_expires_and_the_environment_does_not_stand_in_for_it(book):
    book.write("export T=staging", BROKEN, "echo $T >>marks")
    run_id = book.start().run_id
    (checkpoint,) = book.checkpoints
    for path in (checkpoint, checkpoint.parent, checkpoint.parent.with_name(".expired")):
        os.utime(path, (0, time.time() - 8 * 24 * 3600))
    book.write("true", name="other")
    book.project.run("run", "other")
    book.mend()
    assert book.checkpoints == []
    assert "T from step 1" in book.refusal(run_id, env={"T": "production"})


def test_without_history_there_is_no_checkpoint(book):
    book.write("export T=1", "false", keys="history: false")
    assert not book.start().ok and book.checkpoints == []


@pytest.mark.parametrize("name", ["API_TOKEN", "URL"])
def test_a_credential_is_not_saved_and_is_taken_from_an_environment_that_has_it(book, name):
    value = "pg://app:s3cr3t-pw@db"
    book.project.write("vault", value)
    book.write(f"export {name}=$(cat vault)", BROKEN, f"echo ${name} >>marks")
    book.start()
    book.mend()
    assert "s3cr3t" not in book.stored
    assert f"{name} from step 1" in book.refusal(env={name: "another"})
    assert book.again(env={name: value}).ok and book.marks == [value]


def test_a_variable_that_turns_out_to_be_secret_leaves_the_checkpoint(book):
    book.project.write("vault", "s3cr3t-pw-1")
    book.write("export EARLY=$(cat vault)", ("secret", "cat vault"), "false")
    book.start()
    assert "s3cr3t" not in book.stored


def test_a_secret_step_runs_again_with_the_state_that_it_had(book):
    fetch = ("secret capture=pw", 'echo "password-of-$role"')
    book.write("role=a", fetch, "role=b", BROKEN, "echo $role {{pw}} >>marks")
    book.start()
    book.mend()
    assert book.again().ok and book.marks == ["b password-of-a"]


class TestANewSecret:
    def fail(self, book, attributes="secret capture=pw"):
        book.write(
            (attributes, RANDOM), "echo {{pw}} >>marks", f"{BROKEN}; echo {{{{pw}}}} >>marks"
        )
        book.start()
        book.mend()

    def test_stops_each_resume_until_from_repeats_the_step_that_used_the_old_one(self, book):
        self.fail(book)
        for _ in range(2):
            asked = book.question()
            assert "renewable" in asked and "--from 2" in asked
        assert book.again(start_at="2").ok
        assert book.marks[1] == book.marks[2] != book.marks[0]

    def test_passes_if_the_step_is_renewable(self, book):
        self.fail(book, "secret renewable capture=pw")
        assert book.again().ok and len(set(book.marks)) == 2

    def test_passes_if_set_gives_the_old_one(self, book):
        self.fail(book)
        assert "another value of pw" in book.question("--set", "pw=another-one")
        assert book.again(inputs={"pw": book.marks[0]}).ok and len(set(book.marks)) == 1


def test_another_password_than_a_finished_step_used_is_a_question(book):
    book.write("echo {{pw}} >>marks", BROKEN, keys="inputs: [{name: pw, type: password, env: PW}]")
    book.start(env={"PW": "first"})
    book.mend()
    assert "another value of pw" in book.question(env={"PW": "second"})
    assert book.again(env={"PW": "first"}).ok


def test_another_input_is_a_question_if_a_program_may_have_read_it(book):
    book.project.write("build", "#!/bin/sh\necho $TASKP_INPUT_ENV >>marks\n").chmod(0o755)
    book.write("./build", BROKEN, keys="inputs: [{name: env}]")
    book.start({"env": "staging"})
    book.mend()
    assert "--accept inputs" in book.question("--set", "env=prod")
    assert book.again(inputs={"env": "prod"}, accept=["inputs"]).ok


@pytest.mark.parametrize(("name", "code"), [("DB", "echo $DB >>marks"), ("AWS_PROFILE", "true")])
def test_a_shell_that_points_at_another_system_is_a_question(book, name, code):
    book.write("true", BROKEN, code)
    book.start(env={name: "staging"})
    book.mend()
    assert f"--use-env {name}" in book.question()
    book.resume("--use-env", name, env={name: "prod"})


def test_a_variable_that_was_missing_may_be_supplied(book):
    book.write("true", 'echo "${DB:?}" >>marks')
    book.start()
    assert book.again(env={"DB": "x"}).ok


@pytest.mark.parametrize("keys", ["hooks: {before: '. ./.env'}", "dotenv: [.env]"])
def test_a_new_value_from_a_hook_or_a_dotenv_file_is_a_question(book, keys):
    book.project.write(".env", "DB=staging\n")
    book.write("echo $DB >>marks", BROKEN, keys=keys)
    book.start()
    book.project.write(".env", "DB=prod\n")
    book.mend()
    assert "DB has a new value" in book.question()
    book.project.write(".env", "DB=staging\n")
    assert book.again().ok


def test_a_failure_hook_may_have_undone_finished_steps(book):
    book.write("touch applied", BROKEN, keys="hooks: {on_failure: rm applied}")
    book.start()
    book.mend()
    assert "--from 1" in book.question()
    assert book.again(start_at="1").ok and (book.project.root / "applied").exists()


def test_an_old_failure_is_not_put_over_a_later_success(book):
    book.write(BROKEN, "echo {{v}} >>marks", keys="inputs: [{name: v}]")
    old = book.start({"v": "1"}).run_id
    book.mend()
    book.start({"v": "2"})
    assert "--accept superseded" in book.question(old)
    assert book.again(old, accept=["superseded"]).ok


@pytest.mark.parametrize("layout", ["loose", "packed", "detached"])
def test_the_commit_is_recorded_and_a_move_of_head_is_a_question(project, book, layout):
    def git(*words):
        command = ["git", "-c", "user.name=n", "-c", "user.email=n@example.com", *words]
        return subprocess.check_output(command, cwd=project.root, env=project.env, text=True)

    git("init", "-qb", "main")
    git("commit", "--allow-empty", "-qm", "a")
    git(*{"loose": ["status"], "packed": ["pack-refs", "--all"]}.get(layout, ["switch", "-qd"]))
    first = git("rev-parse", "HEAD").strip()
    book.write(("confirm", "true"), BROKEN)
    book.start(yes=True)
    git("commit", "--allow-empty", "-qm", "b")
    book.mend()
    assert f"HEAD has moved from {first[:12]}" in book.question()
    assert book.again(accept=["commit"]).ok
    old, new = book.shown["attempts"]
    for entry in (old, old["approvals"][0]):
        assert (entry["commit"], entry["host"]) == (first, os.uname().nodename) and entry["user"]
    assert new["commit"] == new["approvals"][0]["commit"] == git("rev-parse", "HEAD").strip()


def test_a_resume_on_a_full_disk_runs_nothing_and_keeps_the_record(project, book):
    book.write("seq 500", BROKEN, "echo c >>marks", keys="hooks: {before: echo hook >>marks}")
    book.fail()
    book.mend()
    before, command = book.records[0].read_bytes(), project.command
    project.command = ["bash", "-c", 'ulimit -f 1; exec "$@"', "-", *command]
    assert "the record is kept" in book.question()
    assert book.records[0].read_bytes() == before
    assert book.again().ok


def test_finished_runs_are_pruned_before_one_that_can_be_resumed(project, book):
    project.config("[history]\nmax_runs = 2", at=project.home)
    book.write(BROKEN)
    failed = book.start().run_id
    book.mend()
    ids = [book.start().run_id for _ in range(3)]
    assert [run["run_id"] for run in book.runs] == [ids[-1], failed]


def test_the_record_is_flushed_before_a_step_that_follows_a_slow_one(book, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda _: flushed.append(len(book.entries("start"))))
    book.write("sleep 0.3", "true")
    assert book.start().ok and 2 in flushed


def test_a_plugins_lasting_data_outlives_success_and_returns_with_a_message(project, book):
    seen = []

    def talk(call):
        seen.append((list(kept_private(call.run, 0, "chat")), resume_message(call.run)))
        keep_private(call.run, 0, "chat", {"said": "pw is hunter22"}, lasting=True)
        return 0

    class Chat:
        @taskp.hookimpl
        def taskp_executors(self):
            plan = [taskp.Step(kind="chat", template=taskp.Template.literal(""))]
            yield taskp.Executor(name="chat", plan=lambda skill, workspace: plan)
            yield taskp.StepKind(name="chat", run=talk)

    book.write(keys="mode: chat\ninputs: [{name: pw, type: password, default: hunter22}]")
    workspace = project.workspace(plugins={"chat": Chat()})
    run_id = taskp.execute(taskp.Request(skill="book"), workspace).run_id
    with resuming(workspace, run_id, taskp.Frontend(), message="more") as (request, there):
        assert taskp.execute(request, there).ok
    assert seen == [([], None), ([{"said": "pw is ********"}], "more")]
