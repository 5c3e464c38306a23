"""No password reaches a record, and no masked value takes a true one's place."""

import base64
import json

import pytest

PASSWORD = 'hunter"2-é-s3cr3t'
PIECE = "s3cr3t"
ASKS = "inputs: [{name: pw, type: password, env: PW}, {name: url, default: none}]"
BROKEN = "test -e mended"
ENV = {"PW": PASSWORD}


def test_a_password_is_masked_wherever_it_turns_up(book):
    slowly = 'for ((i = 0; i < ${#PW}; i += 4)); do printf %s "${PW:i:4}"; sleep 0.02; done'
    book.write(
        "echo {{pw}} {{pw|json}} {{pw|url}}; echo {{pw}} >&2",
        slowly,
        ("capture=v confirm", "echo user:{{pw}}@host"),
        "head -c 15990 /dev/zero | tr '\\0' x; echo {{pw}}; set -x; test {{pw}} = no",
        keys=ASKS + "\nhooks: {after: 'echo {{pw}}'}",
        prose="# Log in with {{pw}}",
    )
    book.fail("--yes", "--url", f"https://{PASSWORD}@host", env=ENV)
    assert PIECE not in book.stored
    assert "hunter" not in book.stored
    assert book.shown["inputs"] == {"pw": "********", "url": "https://********@host"}


def test_what_held_a_password_is_asked_for_again_and_no_default_stands_in(book):
    book.write(BROKEN, "echo {{pw}} {{url}} >>marks", keys=ASKS)
    book.fail("--url", f"u:{PASSWORD}", env=ENV)
    book.mend()
    assert "missing inputs: pw, url" in book.refusal()
    book.resume("--set", f"url=u:{PASSWORD}", "--set-file", "pw=-", stdin=f"{PASSWORD}\n")
    assert book.marks == [f"{PASSWORD} u:{PASSWORD}"]
    assert PIECE not in book.stored


@pytest.mark.parametrize("lenient", ["default: guest", "required: false"])
def test_a_password_that_was_given_is_needed_again_and_one_that_was_not_is_not(book, lenient):
    book.write(BROKEN, keys=f"inputs: [{{name: pw, type: password, {lenient}}}]")
    book.fail()
    book.fail("--pw", PASSWORD)
    book.mend()
    given, not_given = book.runs
    assert "missing input: pw" in book.refusal(given["run_id"])
    book.resume(not_given["run_id"])


def test_a_capture_that_held_a_password_is_made_again_if_the_user_agrees(book):
    book.write(("capture=v", "echo u:{{pw}}"), BROKEN, "echo {{v}} >>marks", keys=ASKS)
    book.fail(env=ENV)
    book.mend()
    assert "--set v=" in book.refusal(env=ENV)
    book.resume("--yes", env=ENV)
    assert book.marks == [f"u:{PASSWORD}"]


def test_a_secret_step_runs_again_unasked_unless_its_capture_is_given(project, book):
    project.write("vault", PASSWORD)
    fetch = ("secret capture=token", "echo fetched >>marks; cat vault; cat vault >&2")
    book.write(fetch, "echo b >>marks", "echo {{token}} | tee -a marks; false")
    book.fail()
    assert project.run("resume").code == 1
    assert project.run("resume", "--set", "token=given-token").code == 1
    assert book.marks == ["fetched", "b", PASSWORD, "fetched", PASSWORD, "given-token"]
    assert PIECE not in book.stored
    assert "given-token" not in book.stored


def test_what_was_recorded_before_it_was_known_to_be_secret_is_taken_out(project, book):
    project.write("vault", PASSWORD)
    early = ("capture=v", "head -c 14 vault; sleep 0.1; tail -c +15 vault")
    book.write(
        early, ("secret", "cat vault"), "touch waiting; until test -e go; do sleep .05; done"
    )
    process = project.spawn("run", "book")
    project.wait_for("waiting")
    assert "hunter" not in book.stored
    assert book.runs[0]["status"] == "running"
    project.write("go", "")
    assert process.wait() == 0
    assert book.runs[0]["status"] == "success"


def test_an_exported_token_is_not_kept_although_a_step_prints_it(book):
    book.write(f"true\nexport API_TOKEN=tok-{PIECE}; echo $API_TOKEN", "echo $API_TOKEN; false")
    book.fail()
    book.project.run("resume", "--use-env", "API_TOKEN", env={"API_TOKEN": f"new-{PIECE}"})
    assert len(book.shown["attempts"]) == 2
    assert PIECE not in book.records[0].read_text()


def test_a_child_keeps_its_parents_secrets_and_is_not_recorded_in_a_secret_step(project, book):
    project.write("vault", PASSWORD)
    book.write("cat vault", name="fetch")
    book.write('echo "$LOGIN" {{note}}', name="use", keys="inputs: [{name: note}]")
    book.write(("secret", 'export LOGIN="$(taskp run fetch)"'), 'taskp run use --note "$LOGIN"')
    assert project.run("run", "book").code == 0
    assert [run["skill"] for run in book.runs] == ["use", "book"]
    assert PIECE not in book.stored


def test_a_password_of_one_letter_leaves_the_record_usable(book):
    book.write("echo a >>marks", BROKEN, keys="inputs: [{name: pw, type: password, env: PW}]")
    assert "taskp resume tskp_" in book.fail(env={"PW": "s"}).err
    book.mend()
    book.resume(env={"PW": "s"})
    assert book.marks == ["a"]


@pytest.mark.parametrize(
    "step",
    [
        ("secret", "set -x; pw=$(cat vault); false"),
        "export API_TOKEN=$(cat vault); echo $API_TOKEN; kill -TERM $PPID; sleep 30",
        "set -x; export API_TOKEN=$(cat vault); kill -KILL $$",
    ],
)
def test_a_step_that_ends_badly_leaves_no_secret(project, book, step):
    project.write("vault", f"tok-{PIECE}-123")
    book.write(step)
    assert project.run("run", "book").code != 0
    assert book.records and PIECE not in book.stored


def test_the_callers_credentials_and_those_in_an_input_are_not_recorded(book):
    book.write("echo $GITHUB_TOKEN {{url}}; false", keys="inputs: [{name: url}]")
    book.start({"url": f"pg://app:{PIECE}-pw@db"}, env={"GITHUB_TOKEN": f"ghp-{PIECE}"})
    assert book.records and PIECE not in book.stored


def test_a_kill_leaves_none_of_many_secrets_that_were_stored_before_they_were_known(book):
    steps = []
    for n in range(25):
        value = f"printf %s-%s-value hidden {n}"
        steps += [f"{value}; export COPY{n}=$({value})", (f"secret capture=s{n}", value)]
    book.write(*steps, "kill -KILL $PPID")
    assert book.project.run("run", "book").code == -9
    assert len(book.entries("finish")) == 50
    assert "hidden-" not in book.stored


def test_a_failure_is_reported_without_the_callers_credentials(project, book):
    book.write(("capture=v", "echo $GITHUB_TOKEN"), "echo {{v}} $DB >&2; false")
    env = {"GITHUB_TOKEN": f"ghp-{PIECE}", "DB": f"pg://app:{PIECE}-pw@db"}
    result = json.loads(project.run("run", "book", "--json", env=env).out)
    assert result["output"] == f"ghp-{PIECE}\n"
    assert result["steps"][1]["stderr"] == "******** pg://app:********@db\n"


def test_an_input_with_a_secret_name_is_masked_and_asked_for_again(project, book):
    keys = "inputs: [{name: api_token}, {name: key}]"
    book.write(BROKEN, "echo {{api_token}} >>marks", keys=keys, prose="# {{key}} {{api_token}}")
    given = "--api_token", f"tok-{PIECE}", "--key", "PROJ-1234"
    said = project.run("run", "book", "--dry-run", *given).out + book.fail(*given).err
    assert "PROJ-1234 ********" in said
    assert PIECE not in said + book.stored
    book.mend()
    assert "api_token" in book.refusal()
    book.resume("--set", f"api_token=tok-{PIECE}", "--set", "key=PROJ-1234")
    assert book.marks == [f"tok-{PIECE}"]


@pytest.mark.parametrize("sets", ["export API_TOKEN=$(cat token)", ". ./settings"])
def test_a_kill_leaves_no_token_that_the_step_set_and_printed(project, book, sets):
    project.write("token", "tok-5f1c09a2b7e4")
    project.write("settings", "export API_TOKEN=$(cat token)")
    book.write(f'{sets}; echo "$API_TOKEN"; until test -e go; do sleep .05; done')
    process = project.spawn("run", "book")
    assert b"tok-" in process.stdout.readline()
    process.kill()
    process.wait()
    project.write("go", "")
    assert book.records and "tok-5f1c09a2b7e4" not in book.stored


@pytest.mark.parametrize(
    "steps",
    [
        ['export BASIC=$(printf %s "user:{{pw}}" | base64); echo $BASIC'],
        [("capture=basic", 'printf %s "user:{{pw}}" | base64'), "BASIC={{basic}}"],
        ['pair="user:$TASKP_INPUT_PW"', 'BASIC=$(printf %s "$pair" | base64)'],
        ['printf %s "user:{{pw}}" >pair', "BASIC=$(base64 <pair)"],
        ['encode() { printf %s "$1" | base64; }', 'BASIC=$(encode "user:{{pw}}")'],
    ],
)
def test_a_variable_made_from_a_secret_is_a_secret(book, steps):
    keys = "inputs: [{name: pw, type: password}]"
    book.write(
        *steps, "PLAIN=kept-as-it-is", "test -e mended", "echo $BASIC $PLAIN >>marks", keys=keys
    )
    assert not book.start({"pw": PASSWORD}).ok
    encoded = base64.b64encode(f"user:{PASSWORD}".encode()).decode()
    assert encoded not in book.stored and "kept-as-it-is" in book.stored
    book.mend()
    assert book.again(inputs={"pw": PASSWORD}, yes=True).ok
    assert book.marks == [f"{encoded} kept-as-it-is"]
