"""`kill -9`, and many processes at once. TASKP_TEST_KILLS=200 makes the long proof."""

import os
import random
import signal
import time

import pytest

KILLS = int(os.environ.get("TASKP_TEST_KILLS", "6"))
STEPS = 20
LINGER = "echo $$ >>groups; echo b >>marks; touch waiting; until test -e go; do sleep .05; done"


def killed_in_a_step(project, book, code=LINGER):
    book.write("echo a >>marks", code, "echo c >>marks")
    process = project.spawn("run", "book")
    project.wait_for("waiting")
    project.wait_for(lambda: len(book.entries("process")) >= 2)
    process.kill()
    process.wait()


def let_the_step_end(project):
    project.write("go", "")
    project.wait_for(lambda: "still running" not in project.run("resume", "--dry-run").err)
    (project.root / "groups").unlink()


def test_resume_waits_for_the_steps_process_and_then_for_a_confirmation(project, book):
    killed_in_a_step(project, book)
    assert book.runs[0]["status"] == "killed"
    group = (project.root / "groups").read_text().strip()
    assert f"kill -- -{group}" in book.refusal("--yes")
    let_the_step_end(project)
    assert "was running when" in book.refusal()
    book.resume("--yes")
    assert book.marks == ["a", "b", "b", "c"]


def test_from_takes_the_step_that_was_under_way_as_done(project, book):
    killed_in_a_step(project, book)
    assert "still running" in book.refusal("--from", "3")
    let_the_step_end(project)
    book.resume("--from", "3")
    assert book.marks == ["a", "b", "c"]


def test_a_process_that_taskp_had_no_time_to_record_is_found(project, book):
    killed_in_a_step(project, book)
    (record,) = book.records
    record.write_bytes(record.read_bytes()[:-10])
    assert "still running" in book.refusal("--yes")
    let_the_step_end(project)
    book.resume("--yes")
    assert book.shown["status"] == "success"


def test_a_process_that_has_left_the_steps_group_is_found(project, book):
    killed_in_a_step(project, book, f"echo $$ >leader; set -m; bash -c '{LINGER}'; true")
    os.killpg(int((project.root / "leader").read_text()), signal.SIGKILL)
    assert "still running" in book.refusal("--yes")


def test_a_server_that_a_finished_step_started_does_not_hold_up_a_resume(project, book):
    book.write("echo $$ >>groups; sleep 120 &", "test -e go || kill -9 $PPID", "echo c >>marks")
    assert project.run("run", "book").code == -signal.SIGKILL
    project.write("go", "")
    book.resume("--yes")
    assert book.marks == ["c"]


def test_of_several_resumes_at_once_one_proceeds(project, book):
    book.write("test -e mended", LINGER)
    book.fail()
    book.mend()
    run_id = book.runs[0]["run_id"]
    processes = [project.spawn("resume", run_id) for _ in range(4)]
    project.wait_for(lambda: sum(process.poll() is not None for process in processes) == 3)
    project.write("go", "")
    assert sorted(process.wait() for process in processes)[0] == 0
    assert [process.returncode for process in processes].count(0) == 1
    assert book.marks == ["b"]
    (project.root / "groups").unlink()


def test_fifty_runs_at_once_are_all_recorded(project, book):
    book.write("echo $TASKP_RUN_ID >>marks")
    processes = [project.spawn("run", "book") for _ in range(50)]
    assert [process.wait() for process in processes] == [0] * 50
    runs = book.runs
    assert sorted(run["run_id"] for run in runs) == sorted(book.marks)
    assert {run["status"] for run in runs} == {"success"}


@pytest.mark.parametrize("seed", range(KILLS))
def test_after_a_kill_at_any_moment_no_finished_step_repeats_and_none_is_skipped(
    project, book, seed
):
    chance = random.Random(seed)
    # Each step hands its number on, so a lost or misplaced capture shows too.
    book.write(
        ("capture=n", "echo 0 >>marks; echo 0"),
        *[
            ("capture=n", f"test {{{{n}}}} = {n - 1}; echo {n} >>marks; echo {n}")
            for n in range(1, STEPS)
        ],
    )
    words, repeatable = ["run", "book"], []
    for _ in range(1 + seed % 2):  # Every other case kills the resume too.
        goal, process = chance.randint(len(set(book.marks)), STEPS), project.spawn(*words)
        # The clock would put most kills into start-up, or after the end, as the load varies.
        while process.poll() is None and not (book.records and len(set(book.marks)) >= goal):
            time.sleep(0.0005)
        time.sleep(chance.uniform(0, 0.006))
        process.kill()
        process.wait()
        shown = project.run("runs", "show", "--json")
        assert shown.code == 0, shown
        steps = [step for attempt in shown.json["attempts"] for step in attempt["steps"]]
        repeatable = [str(step["step"] - 1) for step in steps if step["status"] == "killed"]
        words = ["resume", shown.json["run_id"], "--yes"]
    if shown.json["status"] != "success":
        assert shown.json["status"] == "killed"
        project.wait_for(lambda: "still running" not in project.run(*words).err)
    assert book.runs[0]["status"] == "success"
    assert list(dict.fromkeys(book.marks)) == [str(n) for n in range(STEPS)]
    for step in set(book.marks):
        assert book.marks.count(step) <= 1 + repeatable.count(step)
    finished = [entry["step"] for entry in book.entries("finish")]
    assert finished == list(range(STEPS))
