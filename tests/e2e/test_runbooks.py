"""Steps that share results, retry, ask for approval, call a model or call another skill."""

import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest

EXAMPLES = Path(__file__).parents[2] / ".taskp"


def write(project, *steps, keys="", name="book"):
    """Each step is its attributes and its code. Step N stands under the heading `Part N`."""
    body = "".join(
        f"# Part {number}\n\n```bash {attributes}\n{code}\n```\n\n"
        for number, (attributes, code) in enumerate(steps, 1)
    )
    project.skill(name, f"---\nname: {name}\ndescription: d\n{keys}\n---\n{body}".encode())


def run(project, *words, **options):
    return project.run("run", "book", *words, **options)


def status(child):
    child.expect(pexpect.EOF)
    return child.wait()


def test_the_nearest_heading_names_a_step_in_progress_plans_and_errors(project):
    write(project, ("", "true"), ("", "exit 3"))
    assert "2. Part 2 [bash]" in run(project, "--dry-run").out
    outcome = run(project)
    assert "[1/2] Part 1" in outcome.err
    assert "step 2 (Part 2) failed: exit status 3" in outcome.err


def test_exports_reach_later_steps_and_the_directory_does_not(project):
    project.write("web/file", "")
    write(
        project,
        ("", "export A=$'two\\nlines \"$x'; B=own; unset C; cd web"),
        ("", 'echo "$A" "${B-none}" "${C-none}" "${PWD##*/}" $TASKP_STEP'),
        ("cwd=web", "ls"),
        ("", 'echo "${PWD##*/}"'),
    )
    assert run(project, env={"C": "c"}).out == 'two\nlines "$x own none project 2\nfile\nproject\n'


def test_a_path_means_the_same_file_in_a_steps_own_directory(project):
    project.write("notes", "mine\n")
    project.write("web/notes", "another\n")
    inputs = "[{name: p, type: path}, {name: t}, {name: o, type: path, required: false}]"
    steps = (
        '```bash cwd=web\ncat {{p}} "$TASKP_INPUT_P" {{t}}{{o}}\n```\n```bash\necho {{p}}\n```\n'
    )
    project.skill("s", f"---\ndescription: d\ninputs: {inputs}\n---\n{steps}")
    assert project.run("s", "--p", "notes", "--t", "notes").out == "mine\nmine\nanother\nnotes\n"


def test_a_missing_directory_fails_its_step(project):
    write(project, ("cwd=web", "echo ran"))
    outcome = run(project)
    assert (outcome.code, outcome.out) == (1, "")
    assert "cwd=web is not a directory" in outcome.err


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ("captrue=v", 'did you mean "capture"?'),
        ("retry=many", "retry= must be"),
        ("confirm=no", "takes no value"),
        ("id=a id=b", "given twice"),
        ("cwd={{v}}", 'unknown variable "v"'),
    ],
)
def test_a_faulty_attribute_is_refused_before_any_step(project, attribute, message):
    write(project, ("", "echo ran"), (attribute, "true"))
    outcome = run(project)
    assert (outcome.code, outcome.out) == (3, "")
    assert message in outcome.err


def test_a_capture_loses_one_newline_and_never_becomes_code(project):
    value = b"$(touch owned) `touch owned`; * '\" {{v}} \xff\n"
    project.write("value", value + b"\n")
    write(project, ("capture=v", "cat value"), ("", "printf %s {{v}} >copy"))
    assert run(project).code == 0
    assert (project.root / "copy").read_bytes() == value
    assert not (project.root / "owned").exists()


def test_a_capture_decides_conditions(project):
    write(project, ("capture=v", "cat value"), ("", "{{#if v}}echo yes{{else}}echo no{{/if}}"))
    for value, answer in [("1\n", "yes"), ("\n", "no"), ("false\n", "no")]:
        project.write("value", value.encode())
        assert run(project).out == f"{value}{answer}\n"


def test_a_capture_that_no_shell_could_take_fails_its_step(project):
    write(project, ("capture=v", r"printf 'a\0b'"))
    assert "NUL byte" in run(project).err


def test_a_failed_capture_is_not_taken_for_an_empty_one(project):
    write(project, ("capture=v", "false"), ("", "echo rm build/{{v}}"), ("", "echo last"))
    outcome = run(project, "--force")
    assert (outcome.code, outcome.out) == (1, "last\n")
    assert "step 2 (Part 2) needs v, which step 1 (Part 1) never captured" in outcome.err


def test_retries_back_off_and_only_the_last_attempt_is_captured(project):
    flaky = "echo >>tries; wc -l <tries | tr -d ' '; test $(wc -l <tries) = 3"
    write(project, ("retry=5 capture=v", flaky), ("", "echo got {{v}}"))
    outcome = run(project, "--json")
    assert outcome.json["output"].endswith("got 3\n")
    assert outcome.json["steps"][0]["attempts"] == 3
    assert "retrying in 0.5 s" in outcome.err
    assert "retrying in 1 s" in outcome.err


def test_a_timeout_ends_each_attempt(project):
    write(project, ("timeout=50 retry=1", "sleep 60"))
    (step,) = run(project, "--json").json["steps"]
    assert (step["attempts"], step["exit_code"]) == (2, 124)


def test_a_signal_ends_the_retries(project):
    write(project, ("retry=999", "touch tried; false"), ("", "echo later"))
    process = project.spawn("run", "book", "--force")
    project.wait_for("tried")
    process.terminate()
    assert process.communicate()[0] == b""
    assert process.returncode == -signal.SIGTERM


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_with_nobody_to_ask_a_confirm_step_stops_the_run_ready_to_resume(project, flags):
    write(project, ("", "echo a"), ("confirm retry=1", "echo b"), ("", "echo c"))
    outcome = run(project, "--json", *flags, stdin="y\n")
    assert (outcome.code, outcome.json["status"], outcome.json["output"]) == (5, "stopped", "a\n")
    assert f"taskp resume {outcome.json['run_id']}" in outcome.err
    assert project.run("resume", "--yes").out == "b\nc\n"


def test_on_a_terminal_confirm_shows_the_step_and_resume_asks_for_all_that_it_needs(
    project, terminal
):
    steps = ("capture=v", "export A=a; echo 1.2"), ("confirm", "echo {{v}} {{pw}} $A >shipped")
    write(project, *steps, keys="inputs: [{name: pw, type: password, message: Password?}]")
    for words, answer in [(["run", "book"], "n"), (["resume"], "y")]:
        child = terminal(f"exec taskp {shlex.join(words)}")
        child.expect_exact("Password?")
        child.send("hunter2\r")
        child.expect(r"echo 1\.2 \S*\*{8}")
        child.expect_exact("(y/N)")
        child.send(f"{answer}\r")
        assert status(child) == (5 if answer == "n" else 0)
        assert (project.root / "shipped").exists() == (answer == "y")
    assert (project.root / "shipped").read_text() == "1.2 hunter2 a\n"


def test_step_asks_before_every_step(project, terminal):
    write(project, ("", "touch a"), ("", "touch b"))
    child = terminal("exec taskp run book --step")
    for number, answer in [(1, "y\r"), (2, "\r")]:
        child.expect_exact(f"step {number} (Part {number})?")
        child.send(answer)
    assert status(child) == 5
    assert [(project.root / name).exists() for name in "ab"] == [True, False]


def test_a_secret_steps_output_capture_and_exports_are_masked(project):
    project.write("vault", "hunter2-hunter2\n")
    write(
        project,
        ("secret capture=token", "cat vault; cat vault >&2; export OTHER=$(tr h H <vault)"),
        ("", 'echo {{token}} "$OTHER" | tee used >&2; false'),
    )
    outcome = run(project, "--json", "--verbose")
    assert (project.root / "used").read_text() == "hunter2-hunter2 Hunter2-Hunter2\n"
    assert "******** ********" in outcome.err
    assert "unter2" not in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("flags", "output"),
    [
        (["--from", "test"], "bc"),
        (["--from", "3"], "c"),
        (["--only", "3,build"], "ac"),
        (["--only", "1", "--only", "test", "--from", "2"], "b"),
    ],
)
def test_from_and_only_choose_steps_by_id_or_number(project, flags, output):
    write(project, ("id=build", "printf a"), ("id=test", "printf b"), ("", "printf c"))
    assert run(project, *flags).out == output


def test_a_choice_that_names_no_step_or_leaves_none_is_refused(project):
    write(project, ("id=build", "echo a"), ("", "echo b"))
    assert 'did you mean "build"?' in run(project, "--from", "biuld").err
    outcome = run(project, "--only", "build", "--from", "2")
    assert (outcome.code, outcome.out) == (1, "")
    assert "leave no step" in outcome.err


def test_a_capture_that_is_left_out_must_be_given(project):
    write(project, ("capture=v", "echo own"), ("", "echo first"), ("", "echo {{v}}"))
    refused = run(project, "--from", "2")
    assert (refused.code, refused.out) == (1, "")
    assert "--set v=" in refused.err
    assert run(project, "--from", "2", "--set", "v=given").out == "first\ngiven\n"


def test_requires_is_checked_before_anything_runs(project):
    keys = "requires: [bash, no-such-a, no-such-b]\nhooks: {before: touch ran}"
    write(project, ("", "touch ran"), keys=keys)
    assert "requires no-such-a, no-such-b" in run(project).err
    assert not (project.root / "ran").exists()
    assert "no-such-a (missing)" in run(project, "--dry-run").out


def test_a_child_shares_the_session_and_has_a_run_id_of_its_own(project):
    ids = "echo $TASKP_SESSION_ID $TASKP_RUN_ID"
    write(project, ("", ids), name="child")
    write(project, ("", f"{ids}; taskp run child"))
    session, parent, child_session, child = run(project).out.split()
    assert session == parent == child_session != child


def test_a_cycle_is_refused(project):
    write(project, ("", "taskp run other"))
    write(project, ("", "taskp run book"), name="other")
    outcome = run(project)
    assert outcome.code == 1
    assert "book -> other -> book" in outcome.err


JUDGED = """
    ---
    name: book
    description: d
    ---
    ```bash capture=log
    echo fixed a bug
    ```
    ```agent capture=notes ATTRIBUTES
    Summarize: {{log}}
    ```
    ```bash
    test -e mended; echo {{notes}} >notes
    ```
    """


def test_the_model_gets_its_step_alone_and_a_resume_does_not_ask_it_again(project, model):
    project.skill("book", JUDGED.replace("ATTRIBUTES", ""))
    model.script("One $(fix).")
    assert run(project).code == 1
    project.write("mended", "")
    assert project.run("resume").code == 0
    assert (project.root / "notes").read_text() == "One $(fix).\n"
    (request,) = model.requests
    assert "Summarize: fixed a bug" in request.prompt
    assert "mended" not in str(request.body)
    step = project.run("runs", "show", "--json").json["attempts"][0]["steps"][1]
    assert step["transcript"][-1]["content"] == "One $(fix)."


def test_a_secret_answer_of_the_model_is_neither_shown_nor_recorded(project, model):
    project.skill("book", JUDGED.replace("ATTRIBUTES", "secret"))
    model.script("hunter2-hunter2")
    outcome = run(project)
    shown = project.run("runs", "show", "--json")
    assert [step["status"] for step in shown.json["attempts"][0]["steps"]][1] == "success"
    assert "hunter2" not in outcome.out + outcome.err + shown.out


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("draft", ["no", "yes"])
def test_the_release_example_stops_for_approval_and_resumes(project, model, draft):
    for name in ("release", "hello"):
        shutil.copytree(EXAMPLES / "skills" / name, project.root / ".taskp/skills" / name)
    project.write("docs/index.md", "Docs.")
    commit = "git init -q && git -c user.name=a -c user.email=a@b commit -qm First --allow-empty"
    subprocess.run(commit, shell=True, cwd=project.root, env=project.env, check=True)
    model.script("Version 1.0.0 is the first.")
    assert "warning" not in "".join(project.run("check", "release")[1:]).replace("0 warning", "")
    assert "needs approval" in project.run("run", "release", "--draft", draft).err
    resumed = project.run("resume", "--yes")
    assert resumed.code == 0, resumed
    assert "docs-1.0.0.tar.gz" in resumed.out
    assert "Hello, users of 1.0.0!" in resumed.out
    assert len(model.requests) == (draft == "yes")
    assert list(Path(project.env["TMPDIR"]).iterdir()) == []
