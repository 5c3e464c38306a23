"""Child runs resume and are undone with their parent, however they start."""

import json
import signal
import sys

import pytest

BROKEN = "test -e mended"
HOST = "inputs: [{name: host}]"


def mark(text):
    return f"echo {text} >>marks"


def undo(text, attributes=""):
    return f"undo {attributes}", mark(text)


def test_a_stopped_child_continues_at_its_approval(book):
    book.write(mark("up"), ("confirm", mark("go")), name="child")
    book.write("taskp run child")
    assert book.start().status == "stopped"
    assert book.again(yes=True).ok and book.marks == ["up", "go"]
    assert book.checkpoints == []


def test_a_loop_of_children_does_what_is_left_and_its_capture_is_whole(book):
    steps = "echo one-{{host}}; echo {{host}} >>marks", f"test {{{{host}}}} != b || {BROKEN}"
    book.write(*steps, "echo two-{{host}}", name="child", keys=HOST)
    loop = "for h in a a b c; do taskp run child --host $h; done"
    book.write(("capture=all", loop), "echo {{all|words}} >all")
    book.start()
    book.mend()
    assert book.again().ok and book.marks == ["a", "a", "b", "c"]
    assert (book.project.root / "all").read_text().split() == [
        f"{step}-{host}" for host in "aabc" for step in ("one", "two")
    ]


def test_from_starts_the_children_over(book):
    book.write(mark("a"), BROKEN, name="child")
    book.write("taskp run child")
    book.start()
    book.mend()
    assert book.again(start_at="1").ok and book.marks == ["a", "a"]


def test_a_childs_question_stops_the_parent_and_the_parents_flag_answers_it(book):
    book.write(mark("a"), BROKEN, name="child", keys="hooks: {on_failure: 'true'}")
    book.write("taskp run child")
    run_id = book.start().run_id
    book.mend()
    assert f"taskp resume {run_id} --accept on-failure" in book.question()
    assert book.again(accept=["on-failure"]).ok and book.marks == ["a"]


def test_a_list_of_apps_continues_inside_the_app_that_failed(project, book):
    book.write(mark("a"), BROKEN, mark("b"), name="child")
    apps = "apps_config: {enabled_apps: [all]}\nall: {type: curated, commands: [child]}"
    project.write("tasak.yaml", apps)
    assert project.run("run", "all").code == 1
    book.mend()
    book.resume()
    assert book.marks == ["a", "b"]


def test_finished_needs_give_their_exports_again_and_an_unfinished_one_continues(book):
    book.write(
        f"export A=$RANDOM; {mark('$A')}", name="one", keys="hooks: {after: echo hook >>marks}"
    )
    book.write(mark("two"), BROKEN, name="two")
    book.write(mark("$A"), keys="needs: [one, two]")
    book.start()
    book.mend()
    assert book.again().ok
    assert book.marks == [book.marks[0], "hook", "two", book.marks[0]]


def test_a_batch_in_a_step_does_what_is_left_and_prints_every_line(project, book):
    steps = "echo {{host}} | tee -a marks", f"test {{{{host}}}} = a || {BROKEN}"
    book.write(*steps, name="child", keys=HOST)
    project.write("rows.csv", "host\na\nb\n")
    book.write("taskp run child --each rows.csv >results")
    book.start()
    book.mend()
    assert book.again().ok and book.marks == ["a", "b"]
    lines = map(json.loads, (project.root / "results").read_text().splitlines())
    assert [(each["status"], each["output"]) for each in lines] == [
        ("success", "a\n"),
        ("success", "b\n"),
    ]


def test_resume_starts_at_the_first_undone_step_with_the_state_from_before_it(book):
    book.write("n=1", f"n=$((n+1)); {mark('up$n')}", undo("down$n"), mark("plain"), BROKEN)
    book.start()
    book.mend()
    assert "step 3 (echo plain >>marks) finished and was not undone" in book.question()
    assert book.again(accept=["repeat"]).ok
    assert book.marks == ["up2", "plain", "down2", "up2", "plain"]
    assert "↶ 2." in book.project.run("runs", "show").out


def test_undo_reaches_nested_runs_with_their_passwords_but_not_needs(book):
    keys = "inputs: [{name: pw, type: password}]"
    book.write("x=1", mark("up"), undo("down$x-$DB-{{pw}}"), name="child", keys=keys)
    book.write(mark("need"), undo("never"), name="setup")
    book.write("DB=inline taskp run child --pw hunter22", BROKEN, keys="needs: [setup]")
    assert book.start().status == "failed"
    assert book.marks == ["need", "up", "down1-inline-hunter22"]
    book.mend()
    assert book.again().ok and book.marks[3:] == ["up"]


def test_a_childs_commit_ends_the_undo(book):
    book.write(mark("c"), undo("never"), ("commit", "true"), name="child")
    book.write(mark("a"), undo("never"), "taskp run child", mark("b"), undo("-b"), "false")
    book.start()
    assert book.marks == ["a", "c", "b", "-b"]


@pytest.mark.parametrize("ending", ["stopped", "kept", "killed"])
def test_runs_undo_does_it_later_in_the_runs_own_environment(project, book, ending):
    project.write("vault", "s3cr3t-pw")
    last = {"stopped": ("confirm", "true"), "kept": "false", "killed": "kill -9 $PPID"}[ending]
    fetch = ("secret", "export PW=$(cat vault)")
    book.write(fetch, f"d=1; {mark('up')}", undo("down$d-$PW-$DB"), last)
    done = project.run("run", "book", "--no-undo", env={"DB": "staging"})
    assert done.code == {"stopped": 5, "kept": 1, "killed": -signal.SIGKILL}[ending]
    assert ending == "killed" or "To undo: taskp runs undo" in done.err
    project.wait_for(lambda: project.run("runs", "undo", env={"DB": "prod"}).code == 0)
    assert project.run("runs", "undo").code == 0
    assert (book.marks, book.runs[0]["status"]) == (["up", "down1-s3cr3t-pw-staging"], "undone")


def test_after_a_failed_undo_the_rest_waits_and_resume_asks(project, book):
    book.write(mark("a"), undo("-a"), mark("b"), ("undo", f"{BROKEN}; {mark('-b')}"), "false")
    book.start()
    assert "the undo of step 2" in book.question()
    book.mend()
    assert project.run("runs", "undo").code == 0
    assert book.marks == ["a", "b", "-b", "-a"]


def test_runs_undo_asks_if_a_commit_was_cut_off(project, book):
    book.write(mark("a"), undo("-a"), ("commit", "kill -TERM $PPID; sleep 5"))
    project.run("run", "book")
    refused = project.run("runs", "undo", "--yes")
    assert (refused.code, book.marks) == (5, ["a"]) and "may have committed" in refused.err


def test_a_failed_row_leaves_the_others_until_the_batch_is_undone(project, book):
    check = f"test {{{{host}}}} = a || {BROKEN}"
    book.write(mark("{{host}}"), undo("-{{host}}"), check, keys=HOST)
    project.write("rows.csv", "host\na\nb\n")
    book.fail("--each", "rows.csv")
    assert book.marks == ["a", "b", "-b"]
    assert project.run("runs", "undo").code == 0
    book.mend()
    book.resume("--accept", "repeat")
    assert book.marks[3:] == ["-a", "a", "b"]


def test_a_secret_that_cannot_be_fetched_again_undoes_nothing(project, book):
    vault = project.write("vault", "s3cr3t-pw")
    book.write(("secret", "cat vault"), mark("a"), undo("-a"), ("confirm", mark("b")))
    book.start()
    vault.rename(project.root / "away")
    assert book.again(yes=True).status == "stopped"
    project.write("vault", "s3cr3t-pw")
    assert book.again(yes=True).ok and book.marks == ["a", "b"]


@pytest.mark.parametrize("unrecorded", ["book", "middle", "leaf"])
def test_a_parent_names_the_child_that_it_cannot_undo(book, unrecorded):
    keys = {unrecorded: "history: false"}
    book.write("true", ("undo", "echo leaf >>marks"), name="leaf", keys=keys.get("leaf", ""))
    book.write("taskp run leaf", name="middle", keys=keys.get("middle", ""))
    own = ("true", ("undo", "echo own >>marks"))
    book.write(*own, "taskp run middle", "false", keys=keys.get("book", ""))
    assert "not undone: leaf in step 2" in book.start().error.message
    assert book.marks == ["own"]


def test_the_commit_of_an_unrecorded_child_ends_the_undo(book):
    book.write(("commit", "true"), name="leaf", keys="history: false")
    book.write("true", ("undo", "echo own >>marks"), "taskp run leaf", "false")
    assert book.start().committed and book.marks == []


@pytest.mark.parametrize(("flag", "undone"), [("", ["u-child", "u-first"]), ("commit", [])])
def test_the_children_of_an_earlier_try_are_undone_or_have_committed(book, flag, undone):
    undo = [] if flag else [("undo", "echo u-child >>marks")]
    book.write((flag, "touch done"), *undo, name="child")
    retried = ("retry=1", "test -e done || taskp run child; false")
    book.write("true", ("undo", "echo u-first >>marks"), retried)
    book.project.write("marks", "")
    book.fail()
    assert book.marks == undone


@pytest.mark.parametrize("line", ["cat data | taskp run child", "taskp run child <data"])
def test_a_finished_child_must_get_the_same_stdin(project, book, line):
    book.write("cat >>marks", name="child")
    book.write(f"{line}; test -e mended")
    project.write("data", "one\n")
    book.fail()
    book.mend()
    project.write("data", "one\ntwo\n")
    assert "stdin" in book.question()
    project.write("data", "one\n")
    book.resume(*([] if "<" in line or sys.platform == "linux" else ["--accept", "inputs"]))
    assert book.marks == ["one"]


def test_a_resumed_child_reads_on_where_its_finished_steps_stopped(project, book):
    take = "read -r line; echo $line >>marks"
    book.write(take, f"test -e mended; {take}", name="child")
    book.write("taskp run child <data")
    project.write("data", "one\ntwo\n")
    book.fail()
    book.mend()
    book.resume()
    assert book.marks == ["one", "two"]


def test_stdin_that_a_child_does_not_read_is_left_to_the_loop(book):
    keys = "inputs: [{name: host}]"
    book.write("test {{host}} = a -o -e mended; echo {{host}} >>marks", name="child", keys=keys)
    book.write("printf 'a\\nb\\nc\\n' | while read -r h; do taskp run child --host $h; done")
    book.fail()
    book.mend()
    book.resume()
    assert book.marks == ["a", "b", "c"]


def test_children_without_an_undo_leave_nothing_to_undo(project, book):
    book.write("true", name="child")
    book.write("taskp run child", "false")
    book.fail()
    said = project.run("runs", "undo").err
    assert "nothing to undo" in said and "Undoing" not in said
