"""`taskp resume` after a run that ended in order."""

import re
import signal

import pytest

BROKEN = "test -e mended"
NAME = "inputs: [{name: who, default: nobody}]"


def mark(text):
    return f"echo {text} >>marks"


def test_a_failed_run_ends_with_the_command_that_goes_on(book):
    book.write(mark("a"), BROKEN, mark("c"))
    (run_id,) = re.findall(r"taskp resume (tskp_\w+)\n\Z", book.fail().err)
    book.mend()
    resumed = book.resume(run_id, "--json")
    assert book.marks == ["a", "c"]
    assert "Resuming book at step 2 of 3" in resumed.err
    assert resumed.json["run_id"] == run_id
    assert [step["status"] for step in resumed.json["steps"]] == ["success"] * 3
    assert [(run["run_id"], run["status"]) for run in book.runs] == [(run_id, "success")]
    assert "nothing to resume" in book.refusal(run_id)


def test_directory_inputs_captures_and_reserved_variables_are_those_of_the_first_attempt(
    project, book
):
    line = 'echo "$PWD" {{who}} {{n|json}} {{v}} {{__timestamp__}} {{__session_id__}} >>../marks'
    keys = "inputs: [{name: who, env: WHO}, {name: n, type: number}]"
    book.write(("capture=v", "echo $RANDOM '$(x)' é"), f"{line}; test -e ../mended", keys=keys)
    below = project.write("below/file", "").parent
    (project.root / ".git").mkdir()
    book.fail("--n", "1.50", env={"WHO": "a  b"}, cwd=below)
    book.mend()
    book.resume(book.runs[0]["run_id"], env={"WHO": "other"}, cwd=project.home)
    first, second = book.marks
    assert first == second
    assert first.startswith(f"{below} a  b 1.5 ")


def test_a_run_can_fail_again_and_again_and_hooks_run_each_time(book):
    keys = f"hooks: {{before: {mark('before')}, after: {mark('after')}}}"
    book.write(("capture=v", "echo kept"), BROKEN, mark("{{v}}"), keys=keys)
    book.fail()
    assert "taskp resume" in book.project.run("resume").err
    book.mend()
    book.resume()
    assert book.marks == ["before", "after"] * 2 + ["before", "kept", "after"]
    assert len(book.shown["attempts"]) == 3


def test_an_interrupted_step_runs_again_only_if_that_is_accepted(project, book):
    book.write(mark("a"), f"{BROKEN} || {{ touch waiting; sleep 60; }}", mark("c"))
    process = project.spawn("run", "book")
    project.wait_for("waiting")
    process.send_signal(signal.SIGTERM)
    assert b"taskp resume tskp_" in process.communicate()[1]
    assert book.runs[0]["status"] == "cancelled"
    book.mend()
    assert "--accept interrupted" in book.refusal("--yes")
    book.resume("--accept", "interrupted")
    assert book.marks == ["a", "c"]


def test_each_attempt_needs_its_own_approval(book):
    book.write(mark("a"), ("confirm", f"{mark('b')}; {BROKEN}"))
    book.fail("--yes")
    assert "needs approval" in book.refusal()
    book.mend()
    book.resume("--yes")
    assert book.marks == ["a", "b", "b"]


def test_asking_before_every_step_carries_over(book):
    book.write(mark("a"))
    assert book.project.run("run", "book", "--step").code == 5
    assert "needs approval" in book.refusal()


def test_a_gate_is_not_asked_again(book):
    book.write(mark("a"), BROKEN, keys="inputs: [{name: sure, type: confirm}]")
    book.fail("--yes")
    book.mend()
    book.resume()
    assert book.marks == ["a"]


def test_a_dry_run_shows_what_is_left_and_changes_nothing(book):
    book.write(("capture=v", "echo 7"), BROKEN, mark("{{v}}"))
    book.fail()
    before = book.records[0].read_bytes()
    steps = book.resume("--dry-run", "--json").json["steps"]
    assert [step["status"] for step in steps] == ["finished", "planned", "planned"]
    assert "echo 7 >>marks" in steps[2]["text"]
    assert book.records[0].read_bytes() == before


def test_under_force_only_the_failed_steps_and_those_that_needed_them_run_again(book):
    book.write(("capture=v", f"{BROKEN}; echo 7"), mark("b"), mark("{{v}}"))
    book.fail("--force")
    book.mend()
    book.resume()
    assert book.marks == ["b", "7"]


def test_a_skipped_step_stays_skipped_although_its_condition_holds_by_now(project, book):
    project.skill(
        "book",
        """
        ---
        name: book
        description: d
        ---
        ```bash capture=v
        true
        ```
        {{#if v}}
        ```bash
        echo wrong >>marks
        ```
        {{/if}}
        ```bash capture=v
        echo set
        ```
        ```bash
        test -e mended; echo {{v}} >>marks
        ```
        """,
    )
    book.fail()
    assert project.run("resume").code == 1
    book.mend()
    book.resume()
    assert book.marks == ["set"]


@pytest.mark.parametrize(
    ("first", "again", "marks"),
    [
        (["--only", "2,3"], [], "b"),
        (["--only", "2,3"], ["--from", "2"], "bb"),
        (["--only", "2,3"], ["--from", "1"], "babd"),
        (["--from", "2"], [], "bd"),
        ([], ["--from", "2"], "abbd"),
        ([], ["--from", "4"], "abd"),
    ],
)
def test_steps_that_were_left_out_stay_out_unless_from_names_them(book, first, again, marks):
    book.write(mark("a"), mark("b"), BROKEN, mark("d"))
    book.fail(*first)
    book.mend()
    book.resume(*again)
    assert "".join(book.marks) == marks


@pytest.mark.parametrize("use", ["{{v}}", "$TASKP_INPUT_V"])
def test_a_value_that_a_finished_step_used_cannot_be_changed(book, use):
    book.write(("capture=v", "echo old"), mark(use), BROKEN, mark("{{v}}"))
    book.fail()
    book.mend()
    assert "has finished with another value of v" in book.project.run("resume", "-s", "v=new").err
    assert book.marks == ["old"]


def test_a_capture_given_with_set_is_kept(book):
    book.write(("capture=v", "echo own"), BROKEN, mark("{{v}}"))
    book.fail("--from", "2", "--set", "v=given")
    book.mend()
    for run in book.runs:
        book.resume(run["run_id"])
    assert book.marks == ["given"]


def test_a_capture_given_to_a_resume_lasts(book):
    book.write(("capture=v", "echo wrong"), BROKEN, mark("{{v}}"))
    book.fail()
    assert book.project.run("resume", "--set", "v=right").code == 1
    book.mend()
    book.resume()
    assert book.marks == ["right"]


def test_going_past_a_failed_capture_needs_its_value(book):
    book.write(("capture=v", "false"), mark("{{v}}"))
    book.fail()
    assert "--set v=" in book.refusal("--from", "2")
    book.resume("--from", "2", "--set", "v=7")
    assert book.marks == ["7"]


def test_an_input_can_be_mended_until_a_finished_step_has_used_it(book):
    book.write(mark("a"), "test {{who}} != typo", mark("{{who}}"), BROKEN, keys=NAME)
    book.fail("--who", "typo")
    assert book.project.run("resume", "--set", "who=ann").code == 1
    book.mend()
    assert "--from 2" in book.refusal("--set", "who=bob")
    book.resume("--set", "who=bob", "--from", "2")
    assert book.marks == ["a", "ann", "bob"]


def test_an_optional_input_stays_left_out(book):
    keys = "inputs: [{name: who, required: false, env: WHO}]"
    book.write(BROKEN, mark("[{{who}}]"), keys=keys)
    book.fail()
    book.mend()
    book.resume(env={"WHO": "late"})
    assert book.marks == ["[]"]


def test_without_an_id_other_skills_may_have_run_in_between(project, book):
    book.write(BROKEN, mark("book"))
    book.write("true", name="lint")
    book.fail()
    project.run("run", "lint")
    book.write("touch serving; sleep 60", name="server")
    project.spawn("run", "server")
    project.wait_for("serving")
    book.mend()
    book.resume()
    assert book.marks == ["book"]


def test_without_an_id_a_failure_that_was_made_good_is_not_dug_up(project, book):
    book.write(BROKEN, mark("book"))
    book.write(BROKEN, mark("other"), name="other")
    book.fail()
    book.mend()
    project.run("run", "book")
    assert "no recent run" in book.refusal()
    (project.root / "mended").unlink()
    book.fail()
    project.run("run", "other")
    book.mend()
    book.resume()
    assert "no recent run" in book.refusal()
    assert book.marks == ["book", "other"]


def test_another_skill_of_the_same_name_is_not_resumed(project, book):
    own = book.write(BROKEN, mark("a"))
    project.skill("book", own.read_bytes(), at=project.home)
    book.fail()
    book.mend()
    own.unlink()
    own.parent.rmdir()
    assert "no longer" in book.refusal()


def test_only_the_outermost_run_offers_to_resume(project, book):
    book.write("taskp run child", mark("parent"))
    book.write(mark("a"), BROKEN, mark("c"), name="child")
    assert book.fail().err.count("taskp resume") == 1
    child, parent = book.runs
    assert (child["parent_id"], child["session_id"]) == (parent["run_id"], parent["run_id"])
    book.mend()
    book.resume(child["run_id"])
    book.resume("--from", "2")
    assert book.marks == ["a", "c", "parent"]


def test_bad_words_are_refused(book):
    book.write(BROKEN)
    assert "no recent run" in book.refusal()
    book.fail()
    assert "no recorded run" in book.refusal("../x")
    assert "no recorded run" in book.refusal("")
    assert 'no step "9"' in book.refusal("--from", "9")
    assert 'unknown input "x"' in book.refusal("--set", "x=1")
    assert "NAME=VALUE" in book.refusal("--set", "x")
    assert book.project.run("resume", "--json", "--set", "x=1").json["status"] == "failed"


def write_around(book, syntax, above, code, below=""):
    text = f"{above}\n\n```bash\n{code}\n```\n\n{below}\n\n```bash\ntest -e marks\nfalse\n```\n"
    head = f"description: d\nsyntax: {syntax}\ninputs: [{{name: env, default: prod}}]"
    book.project.skill("book", f"---\n{head}\n---\n{text}")


@pytest.mark.parametrize(
    ("syntax", "wrong", "right", "end"),
    [
        ("braces", "{{#if env}}{{else}}", "{{#if env}}", "{{/if}}"),
        ("jinja", '{% if env == "live" %}', '{% if env == "prod" %}', "{% endif %}"),
    ],
)
def test_a_skipped_step_runs_once_its_condition_is_mended(book, syntax, wrong, right, end):
    write_around(book, syntax, wrong, mark("a"), end)
    book.fail()
    write_around(book, syntax, right, mark("a"), end)
    book.project.run("resume")
    assert book.marks == ["a"]


def test_a_definition_that_a_finished_step_read_is_part_of_it(book):
    write_around(book, "jinja", '{% set region = "eu" %}', mark("{{ region }}"))
    book.fail()
    write_around(book, "jinja", 'More\nprose.\n{% set region = "eu" %}', mark("{{ region }}"))
    book.resume("--dry-run")
    write_around(book, "jinja", '{% set region = "us" %}', mark("{{ region }}"))
    assert "has changed since it finished" in book.refusal()


class TestEdits:
    @pytest.fixture(autouse=True)
    def failed(self, book):
        book.write(("capture=v", "echo 7"), mark("b{{v}}"), "false", mark("d"))
        book.fail()

    def test_the_failed_step_and_later_ones_may_change(self, book):
        book.write(("capture=v", "echo 7"), mark("b{{v}}"), mark("new"), mark("c"), mark("e{{v}}"))
        book.resume()
        assert book.marks == ["b7", "new", "c", "e7"]

    def test_prose_headings_ids_and_new_inputs_change_no_step(self, book):
        first, prose = ("capture=v id=a retry=2", "echo 7"), "# Title\n\nWords.\n"
        book.write(first, mark("b{{v}}"), mark("{{who}}"), keys=NAME, prose=prose)
        book.resume()
        assert book.marks == ["b7", "nobody"]

    def test_a_changed_finished_step_is_named_and_from_chooses(self, book):
        book.write(("capture=v", "echo 8"), mark("b{{v}}"), mark("c{{v}}"))
        refusal = book.refusal()
        assert "step 1 (echo 7) has changed" in refusal
        assert "--from 1" in refusal
        assert "--from 3" in refusal
        book.resume("--from", "3")
        book.resume(book.runs[0]["run_id"], "--from", "1")
        assert book.marks == ["b7", "c7", "b8", "c8"]

    def test_a_capture_that_is_added_to_a_finished_step_is_not_taken_for_empty(self, book):
        book.write(("capture=v", "echo 7"), ("capture=w", mark("b{{v}}")), mark("c{{w}}"))
        assert "--set w=" in book.refusal("--from", "3")
        book.resume("--from", "3", "--set", "w=8")
        assert book.marks == ["b7", "c8"]

    def test_a_new_step_above_finished_ones_is_neither_run_nor_skipped_unasked(self, book):
        book.write(mark("new"), ("capture=v", "echo 7"), mark("b{{v}}"), mark("c{{v}}"))
        assert "step 1 (echo new >>marks) is new" in book.refusal()
        book.resume("--from", "4")
        assert book.marks == ["b7", "c7"]

    def test_a_finished_step_that_is_gone_is_named(self, book):
        book.write(("capture=v", "echo 7"), "false", mark("d"))
        assert "step 2 (echo b<v> >>marks) finished" in book.refusal()

    def test_turning_history_off_drops_the_record_that_would_go_stale(self, book):
        book.write(("capture=v", "echo 7"), mark("b{{v}}"), mark("c"), keys="history: false")
        book.resume()
        assert (book.marks, book.records) == (["b7", "c"], [])


@pytest.mark.parametrize("failing", ["test -e mended", "cat >/dev/null; test -e mended"])
def test_a_resume_asks_for_the_stdin_that_a_remaining_step_would_have_had(book, failing):
    book.write(f"{failing} || exit 1; true", "cat >>marks")
    book.fail(stdin="one\n")
    book.mend()
    assert "--accept no-stdin" in book.question()
    book.resume(stdin="one\n")
    assert book.marks == (["one"] if failing.startswith("test") else [])


def test_stdin_that_a_finished_step_has_read_is_not_asked_for(book):
    book.write("cat >>marks", "test -e mended")
    book.fail(stdin="one\n")
    book.mend()
    book.resume()
    assert book.marks == ["one"]
