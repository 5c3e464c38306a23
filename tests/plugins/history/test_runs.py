"""What is recorded, how it is shown, and how much of it is kept."""

import json
import shutil
import stat
from pathlib import Path

import pytest

FIXTURE = Path(__file__).with_name("version-1.jsonl")


def test_runs_lists_this_project_newest_first(project, book):
    assert book.runs == []
    assert "No run is recorded" in project.run("runs").err
    book.write("false")
    book.write("true", name="fine")
    project.skill("away", book.write("true", name="away").read_bytes(), at=project.home)
    book.fail()
    session_id = project.run("run", "fine", "--json").json["session_id"]
    project.run("run", "fine", "--dry-run")
    project.run("run", "away", cwd=project.home)
    fine, failed = book.runs
    assert (fine["session_id"], fine["skill"], fine["status"]) == (session_id, "fine", "success")
    assert (failed["status"], failed["caller"], failed["exit_code"]) == ("failed", "cli", 1)
    _, first, second = project.run("runs").out.splitlines()
    assert first.split()[:3] == [session_id, "fine", "success"]
    assert second.endswith("failed: exit status 1")
    assert project.run("runs", "--json", "-n", "1").json == [fine]


def test_show_draws_inputs_approvals_steps_and_output_harmlessly(project, book):
    book.write(
        ("confirm", r"printf '\033[31mred\033[0m \033]0;title\a 1%%\r99%% \xff\n'; echo {{who}}"),
        ("retry=1", "echo oops >&2; exit 3"),
        "true",
        keys="inputs: [{name: who}]\nhooks: {after: echo tidied}",
    )
    book.fail("--who", "日本", "--yes")
    run_id = book.runs[0]["run_id"]
    text = project.run("runs", "show", run_id.removeprefix("tskp_")[:5]).out
    assert text.startswith(f"✗ book: failed ({run_id})")
    expected = ["who = 日本", "approved by --yes", "│ 99% \ufffd", "│ 日本", "exit status 3"]
    for piece in [*expected, "2 attempts", "│ oops", "│ tidied", "3. true: not reached"]:
        assert piece in text
    assert "\x1b" not in text


def test_children_are_shown_with_their_parent_and_listed_on_request(project, book):
    book.write("true", name="child")
    book.write("taskp run child")
    project.run("run", "book")
    assert "child" not in project.run("runs").out
    assert "↳ child" in project.run("runs", "--all").out
    assert [child["skill"] for child in book.shown["children"]] == ["child"]


def test_only_the_start_and_the_end_of_long_output_are_kept(project, book):
    book.write("seq 1000000")
    project.run("run", "book")
    output = book.shown["attempts"][0]["steps"][0]["output"]
    assert output.startswith("1\n2\n")
    assert output.endswith("999999\n1000000\n")
    assert "bytes were not kept" in output
    assert book.records[0].stat().st_size < 100_000


def test_a_talkative_run_still_keeps_the_output_of_the_step_that_fails(book):
    book.write(*["head -c 50000 /dev/zero | tr '\\0' x"] * 30, "echo the reason; false")
    book.fail()
    assert book.shown["attempts"][0]["steps"][-1]["output"] == "the reason\n"
    assert book.records[0].stat().st_size < 1_200_000


def test_records_are_private(project, book):
    book.write("true")
    project.run("run", "book")
    assert book.records
    for path in [book.store, *book.store.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize("where", ["skill", "config"])
def test_history_can_be_turned_off(project, book, where):
    book.write("false", keys="history: false" if where == "skill" else "")
    project.config("[history]\nenabled = false" if where == "config" else "")
    assert "resume" not in book.fail().err
    assert not book.store.exists()


def test_a_folder_that_cannot_be_written_is_one_warning(project, book):
    book.write("echo a", "echo b; false")
    project.write(book.store, "a file is in the way")
    outcome = book.fail()
    assert outcome.out == "a\nb\n"
    assert outcome.err.count("warning: this run is not recorded") == 1
    assert "taskp resume" not in outcome.err


def test_a_disk_that_fills_up_leaves_no_record_with_steps_missing(project, book):
    book.write("seq 3000", "echo b >>marks", "false")
    project.run("run", "book", "--dry-run")
    project.command = ["bash", "-c", 'ulimit -f 8; exec "$@"', "-", *project.command]
    assert "warning: this run is not recorded" in book.fail().err
    assert (book.marks, book.records) == (["b"], [])


def test_the_oldest_runs_are_pruned_by_count_but_never_a_running_one(project, book):
    project.config("[history]\nmax_runs = 2", at=project.home)
    book.write("touch waiting; until test -e go; do sleep 0.05; done", name="slow")
    book.write("true")
    slow = project.spawn("run", "slow")
    project.wait_for("waiting")
    ids = [project.run("run", "book", "--json").json["run_id"] for _ in range(3)]
    *latest, running = book.runs
    assert ([run["run_id"] for run in latest], running["status"]) == (ids[:0:-1], "running")
    project.write("go", "")
    assert slow.wait() == 0


def test_the_oldest_runs_are_pruned_by_size(project, book):
    project.config("[history]\nmax_mb = 1", at=project.home)
    book.write(("capture=v", "head -c 400000 /dev/zero | tr '\\0' x"))
    ids = [project.run("run", "book", "--json").json["run_id"] for _ in range(3)]
    assert [run["run_id"] for run in book.runs] == ids[:0:-1]


def test_children_do_not_push_out_other_runs(project, book):
    project.config("[history]\nmax_runs = 2", at=project.home)
    book.write("false")
    book.write("true", name="child")
    book.write("for n in 1 2 3; do taskp run child; done", name="many")
    book.fail()
    project.run("run", "many")
    assert [run["skill"] for run in book.runs] == ["child", "child", "many", "book"]


class TestStoredFormat:
    @pytest.fixture
    def record(self, project, book):
        book.write("true")
        project.run("run", "book")
        (own,) = book.records
        return Path(shutil.copy(FIXTURE, own.with_name(f"{1:020}.tskp_000000000001.jsonl")))

    def test_a_record_of_version_1_opens(self, project, book, record):
        assert [run["status"] for run in book.runs] == ["success", "failed"]
        text = project.run("runs", "show", "tskp_000000000001").out
        for piece in ["version = 1.2.0", "✓ 1. Build", "→ read", "Resumed", "│ refused"]:
            assert piece in text
        shown = project.run("runs", "show", "tskp_000000000001", "--json").json
        assert shown["attempts"][0]["steps"][1]["transcript"][0]["role"] == "user"

    def test_a_record_of_version_1_resumes(self, project, book, record):
        text = FIXTURE.read_text().replace("/project", str(project.root))
        record.write_text(text)
        project.skill("ship", FIXTURE.with_name("version-1.md").read_bytes())
        assert book.resume("tskp_000000000001", "--yes").out == "1.2.0 app.tgz Notes.\n"

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            ("", "damaged"),
            ("\0\0\n", "damaged"),
            ("[]\n", "damaged"),
            (None, "a newer version of taskp"),
        ],
    )
    def test_one_that_cannot_be_read_hides_no_other(self, project, book, record, content, message):
        record.write_text(json.dumps({"version": 3}) + "\n" if content is None else content)
        listed = project.run("runs", "--json")
        assert (len(listed.json), message in listed.err) == (1, True)
        assert message in book.refusal("tskp_000000000001")
