"""Types, sources and checks of inputs."""

from textwrap import dedent

import pytest

from taskp import Input, TaskpError, input_schema, parse_input

SKILL = """
    ---
    description: d
    inputs:
      - {name: env, type: select, choices: [staging, production]}
      - {name: branch, default: main, env: BRANCH, validate: '^[a-z/]+$'}
      - {name: push, type: confirm, default: false}
    hooks: {before: touch hooked}
    ---
    ```bash
    printf '%s|' {{env}} {{branch}} {{push}}
    ```
"""
SECRET = """
    ---
    description: d
    inputs:
      - {name: token, type: password, env: TOKEN, validate: '^s'}
    hooks: {after: 'echo hook {{token}} {{token|url}}; echo "$TASKP_ERROR"'}
    ---
    # Use {{token}}
    ```bash
    set -x
    echo {{token}}
    ps -ww -o args= -p $$ $PPID > arguments
    exit 3
    ```
"""
GATED = """
    ---
    description: d
    inputs: [{name: sure, type: confirm, message: "Really?"}]
    hooks: {before: touch hooked}
    ---
    ```bash
    echo done
    ```
"""


@pytest.mark.parametrize(
    ("kind", "given", "text", "data"),
    [
        ("text", " 007 ", " 007 ", " 007 "),
        ("number", " 1.10", "1.10", 1.1),
        ("number", -3, "-3", -3),
        ("integer", "+12", "+12", 12),
        ("confirm", "Yes", "true", True),
        ("confirm", "off", "false", False),
        ("confirm", False, "false", False),
        ("json", [1, "é"], '[1, "é"]', [1, "é"]),
        ("json", '"hi"', '"hi"', "hi"),
        ("path", "-rf", "./-rf", "./-rf"),
    ],
)
def test_a_value_has_its_text_and_its_type(project, kind, given, text, data):
    value = parse_input(project.workspace(), Input(name="x", type=kind), given)
    assert (value.text, value.data, value.secret) == (text, data, False)


def test_a_path_expands_the_tilde(project):
    value = parse_input(project.workspace(), Input(name="x", type="path"), "~/a b")
    assert value.text == f"{project.home}/a b"


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (
            "number",
            "1,5",
            'x: "1,5" is not a number; write it with a decimal point and no separators',
        ),
        ("number", "nan", 'x: "nan" is not a number'),
        ("number", "1e999", 'x: "1e999" is too large'),
        ("integer", "1.0", 'x: "1.0" is not a whole number'),
        ("confirm", "maybe", 'x: "maybe" is not yes or no'),
        ("text", "", "x: a value is required"),
        ("text", "a\0b", "x: the value contains a NUL byte, which shells do not support"),
        pytest.param(
            "text", "é" * 5_000_001, "x: the value is larger than the limit of 10 MB", id="big"
        ),
    ],
)
def test_a_bad_value_is_refused(project, kind, given, message):
    with pytest.raises(TaskpError) as caught:
        parse_input(project.workspace(), Input(name="x", type=kind), given)
    assert caught.value.message == message


def test_the_schema_follows_from_the_input(project):
    spec = Input(name="n", type="number", message="How many?", choices=["1", "2.5"], default="1")
    assert input_schema(project.workspace(), spec) == {
        "type": "number",
        "description": "How many?",
        "enum": [1, 2.5],
        "default": 1,
    }


@pytest.mark.parametrize(
    ("words", "env", "out"),
    [
        (["--set", "env=staging"], {}, "staging|main|false|"),
        (["-senv=staging", "--skip-prompt"], {"BRANCH": "dev"}, "staging|dev|false|"),
        (["--env=staging", "--branch", "x", "--push"], {"BRANCH": "dev"}, "staging|x|true|"),
        (["--push", "0", "--env", "staging"], {}, "staging|main|false|"),
        (["--push", "false", "--env", "staging"], {"BRANCH": ""}, "staging|main|false|"),
        (["--env", "staging", "--no-push", "--no-input"], {}, "staging|main|false|"),
        (["--set-file", "env=file", "--set-file", "branch=-"], {}, "production|piped|false|"),
    ],
)
def test_each_source_gives_a_value(project, words, env, out):
    project.skill("s", SKILL)
    project.write("file", b"\xef\xbb\xbfproduction\r\n")
    assert project.run("run", "s", *words, env=env, stdin="piped\n").out == out


@pytest.mark.parametrize(
    ("words", "env", "expected"),
    [
        (["--set", "env=prodution"], {}, 'did you mean "production"?'),
        (["--env", "staging", "--set", "brnach=x"], {}, 'did you mean "branch"?'),
        (["--env", "staging", "--brnach", "x"], {}, 'did you mean "--branch"?'),
        (["--env", "staging"], {"BRANCH": "A"}, 'branch: "A" does not match'),
        (["--env", "staging", "--branch", "--dry-run"], {}, "--branch needs a value"),
        (["--env", "staging", "--from", "--dry-run"], {}, "--from needs a value"),
        (["--env", "staging", "--branch", "--push"], {}, "--branch needs a value"),
        (["--env", "staging", "--from", ""], {}, 'no step ""'),
        (["--env", "staging", "--branch", "a\n"], {}, "does not match"),
        (["--set", "env=staging", "--env", "production"], {}, "env is given both"),
        (["--env", "staging", "extra"], {}, "s takes no free arguments"),
        (["--set", "env"], {}, "--set needs NAME=VALUE"),
        (["--set-file", "env=absent"], {}, "env: cannot read absent"),
    ],
)
def test_every_source_passes_the_same_checks_before_any_hook(project, words, env, expected):
    project.skill("s", SKILL)
    outcome = project.run("run", "s", *words, env=env)
    assert outcome.code != 0 and expected in outcome.err
    assert not (project.root / "hooked").exists()


def test_with_no_terminal_all_missing_inputs_are_named(project):
    project.skill("s", SKILL.replace("default: main, ", ""))
    outcome = project.run("s")
    assert outcome.code == 1 and "error: missing inputs: env, branch\n" in outcome.err
    assert not (project.root / "hooked").exists()


@pytest.mark.parametrize(
    ("words", "code"),
    [([], 5), (["--sure", "no"], 5), (["--no-sure", "--yes"], 5), (["--sure"], 0), (["--yes"], 0)],
)
def test_a_confirm_that_nothing_mentions_is_a_gate(project, words, code):
    project.skill("s", GATED)
    outcome = project.run("s", *words)
    assert (outcome.code, outcome.out) == (code, "" if code else "done\n")
    assert (project.root / "hooked").exists() == (code == 0)


@pytest.mark.parametrize("idle", ["<!-- was: {{#if sure}} -->", "```sh skip\n{{sure}}\n```"])
def test_a_comment_does_not_disarm_a_gate(project, idle):
    project.skill("s", f"{dedent(GATED)}\n{idle}\n")
    assert project.run("s", "--no-sure")[:2] == (5, "")


def test_a_confirm_that_a_step_reads_from_its_environment_is_no_gate(project):
    project.skill("s", GATED.replace("done", "$TASKP_INPUT_SURE"))
    assert project.run("s", "--no-sure").out == "false\n"


def test_a_password_shows_only_in_the_steps_own_stdout(project):
    project.skill("s", SECRET)
    secret = "s3cr3t it's/x"
    outcome = project.run("s", "--verbose", env={"TOKEN": secret})
    assert outcome.out == f"{secret}\n"
    assert "hook ******** ********" in outcome.err
    plan = project.run("s", "--dry-run", env={"TOKEN": secret})
    refused = project.run("s", env={"TOKEN": "x" + secret})
    stored = [path.read_bytes() for path in project.root.parent.rglob("*") if path.is_file()]
    assert (plan.code, refused.code) == (0, 1)
    assert "s3cr3t" not in f"{outcome.err} {plan} {refused} {stored}"
