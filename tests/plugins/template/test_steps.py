"""Which fences run, and how."""

import pytest

import taskp
from taskp import TaskpError


def run(project, body, front="", **inputs):
    project.skill("s", f"---\ndescription: d\n{front}---\n{body}".encode())
    return taskp.run("s", inputs, cwd=project.root, env=project.env)


def refusal(project, body, front=""):
    with pytest.raises(taskp.TaskpError) as caught:
        run(project, body, front)
    assert caught.value.code == 3
    return caught.value.message, caught.value.place.line


@pytest.mark.parametrize(
    "body",
    [
        "```bash\necho yes\n```\n",
        "```SH\necho yes\n```",
        "``` Shell\necho yes\n```\n",
        "Text on\n```bash``` fences.\n\n```bash\necho yes\n```\n",
        "~~~bash\necho yes\n~~~\n",
        "1. First\n\n   ```bash\n   echo yes\n   ```\n",
        "- a\n  - b\n    ```bash\n    echo yes\n    ```\n",
        "Text right above.\n```bash\necho yes\n```\n",
        "<details>\n\n```bash\necho yes\n```\n\n</details>\n",
        "A `<!--` in code, and a lone <!-- in text.\n\n```bash\necho yes\n```\n",
    ],
)
def test_a_shell_fence_runs(project, body):
    assert run(project, body).output == "yes\n"


@pytest.mark.parametrize(
    "idle",
    [
        "```bash skip\necho no\n```\n",
        "```bash SKIP title=x\necho {{nothing}}\n```\n",
        "> ```bash\n> echo no\n> ```\n",
        "<!--\n```bash\necho no\n```\n-->\n",
        "<!--\n\n```bash\necho no\n```\n\n-->\n",
        "Later: <!-- not yet\n\n```bash\necho no\n```\n\n-->\n",
        "<div>\n<!--\n\n```bash\necho no\n```\n\n-->\n</div>\n",
        "````markdown\n```bash\necho no\n```\n````\n",
        "```console\necho no\n```\n",
        "```yaml\nimage: {{tag}}\n```\n",
        "```\necho no\n```\n",
    ],
)
def test_an_example_does_not_run(project, idle):
    assert run(project, f"{idle}\n```bash\necho yes\n```\n").output == "yes\n"


@pytest.mark.parametrize(
    ("body", "message", "line"),
    [
        ("\n```bash\necho a\n", "this fence is never closed", 5),
        ("1. a\n   ```bash\n   cat <<E\nx\nE\n   ```\n", "this fence is never closed", 5),
        ("```bash\ntrue\n```\n<!--\n```bash\ntrue\n```\n", "this comment is never closed", 7),
        (
            "If so:\n    ```bash\n    true\n    ```\n",
            "this fence is indented too far, so Markdown treats it as text",
            5,
        ),
        (
            "\n    ```bash\n    true\n    ```\n",
            "this fence is indented too far, so Markdown treats it as text",
            5,
        ),
        ("```bash,confirm\ntrue\n```\n", 'unknown attribute ",confirm"', 4),
        ("Only prose.\n", "s has no step", 4),
        ("```bash retyr=3\ntrue\n```\n", 'unknown attribute "retyr"', 4),
        ("```bash timeout=5x\ntrue\n```\n", "timeout= must be a duration such as 30s, 5m or 2h", 4),
        (
            "```text\nnote\n\n```bash\nfalse\n```\n",
            "this fence is not closed above the step on line 7",
            4,
        ),
        ("```bash undo\ntrue\n```\n", "this undo has no step", 4),
        ("```sh\n:\n```\n```sh skip\n:\n```\n```sh undo\n:\n```\n", "this undo has no step", 10),
        (
            "```sh\n:\n```\n```sh undo\n:\n```\n```sh undo\n:\n```\n",
            "the step above has an undo already",
            10,
        ),
        (
            "```sh\n:\n```\n```sh undo\n{{v}}\n```\n```sh capture=v\n:\n```\n",
            '"v" is used before the step that captures it',
            8,
        ),
        ("```bash always\ntrue\n```\n", "the attribute always goes with undo", 4),
        (
            "```manual capture=v\nLook.\n```\n",
            "the attribute capture cannot be combined with manual",
            4,
        ),
        ("```bash\ntrue\necho {{brnach}}\n```\n", 'unknown variable "brnach"', 6),
        ("About {{brnach}}.\n```bash\ntrue\n```\n", 'unknown variable "brnach"', 4),
        (
            "<details>\n```bash\ntrue\n```\n</details>\n",
            "Markdown treats this fence as part of the HTML above it",
            5,
        ),
    ],
)
def test_a_faulty_body_is_refused_with_its_line(project, body, message, line):
    assert refusal(project, body) == (message, line)


def test_a_step_is_real_bash_with_its_spaces(project):
    body = '```bash\necho "a    b"\nA=(1 2)\necho ${#A[@]}\ncat <<E\n    in\nE\n```\n'
    assert run(project, body).output == "a    b\n2\n    in\n"


@pytest.mark.parametrize("failing", ["false", "false | gzip >/dev/null"])
def test_a_step_fails_where_a_command_does(project, failing):
    result = run(project, f"```bash\necho a\n{failing}\necho b\n```\n```bash\necho c\n```\n")
    assert (result.status, result.exit_code, result.output) == ("failed", 1, "a\n")
    assert [step.exit_code for step in result.steps] == [1]


def test_a_cut_off_pipeline_gets_a_hint(project):
    result = run(project, "```bash\nyes | head -1\n```\n")
    assert result.steps[0].exit_code == 141
    assert "pipefail" in result.error.hint


@pytest.mark.parametrize("value", ["b  c", "it's", "$(touch M)", "*", "one\ntwo", "{{x}}", "\\"])
def test_a_value_arrives_byte_for_byte(project, value):
    body = "```bash\nprintf '[%s]' {{x}} \"{{x}}\" '{{x}}' \"$TASKP_INPUT_X\"\n```\n"
    assert run(project, body, "inputs: [{name: x}]\n", x=value).output == f"[{value}]" * 4
    assert not (project.root / "M").exists()


def test_a_value_that_holds_a_fence_adds_no_step(project):
    body = "Note: {{x}}\n\n```bash\necho one\n```\n"
    result = run(project, body, "inputs: [{name: x}]\n", x="\n\n```bash\necho two\n```\n")
    assert (result.output, len(result.steps)) == ("one\n", 1)


def test_an_input_left_out_is_still_one_word(project):
    project.write("a", "A")
    project.write("b", "B")
    result = run(
        project, "```bash\ncp a b {{dest}}\n```\n", "inputs: [{name: dest, required: no}]\n"
    )
    assert result.status == "failed"
    assert (project.root / "b").read_text() == "B"


def test_other_braces_pass_through(project):
    text = "{{.ID}} {{json .Config}} ${{ github.sha }} ${{ secrets }} ${#a[@]} {% x %}"
    assert (
        run(project, f"```bash\necho '{text} \\{{{{end}}}}'\n```\n").output == text + " {{end}}\n"
    )


def test_filters(project):
    body = "```bash\nprintf '[%s]' {{x|words}} {{x|json}} {{ x | url }}\n{{c|raw}}\n```\n"
    result = run(project, body, "inputs: [{name: x}, {name: c}]\n", x='a "b&', c="echo $((1+1))")
    assert result.output == '[a]["b&]["a \\"b&"][a%20%22b%26]2\n'


def test_a_value_that_a_later_step_would_evaluate_is_refused_before_the_first(project):
    body = "```bash\ntouch first\n```\n```bash\necho $(( {{x}} ))\n```\n"
    with pytest.raises(taskp.TaskpError):
        run(project, body, "inputs: [{name: x}]\n", x="a[$(touch M)]")
    assert not any(project.root.glob("[fM]*"))


def test_a_large_value_reaches_the_step_but_not_its_environment(project):
    body = '```bash\nprintf %s {{x}} | wc -c\necho "${TASKP_INPUT_X-unset}"\n```\n'
    result = run(project, body, "inputs: [{name: x}]\n", x="é" * 5_000_000)
    assert result.output.split() == ["10000000", "unset"]


def test_reserved_variables(project):
    names = ["cwd", "skill_dir", "session_id", "date", "timestamp"]
    body = "```bash\n" + "".join(f"echo {{{{__{name}__}}}}\n" for name in names) + "```\n"
    result = run(project, body)
    cwd, directory, session, date, timestamp = result.output.split()
    assert (cwd, directory) == (str(project.root), str(project.root / ".taskp/skills/s"))
    assert session == result.session_id and len(session) == len("tskp_") + 12
    assert len(date) == 10 and timestamp.endswith("Z")


CONDITIONAL = """\
{{#if push}}
```bash
echo push
```
{{else}}
```bash
echo keep{{#if tag}} {{tag}}{{#if push}} never{{/if}}{{/if}}
```
{{/if}}
"""
FLAGS = "inputs: [{name: push, type: confirm}, {name: tag, required: false}]\n"


@pytest.mark.parametrize(
    ("inputs", "output"),
    [
        ({"push": "yes"}, "push\n"),
        ({"push": "no"}, "keep\n"),
        ({"push": False, "tag": 1}, "keep 1\n"),
    ],
)
def test_conditions_wrap_fences_and_nest(project, inputs, output):
    assert run(project, CONDITIONAL, FLAGS, **inputs).output == output


def test_the_dry_run_agrees_with_the_run(project):
    run(project, CONDITIONAL, FLAGS, push="no")
    plan = project.run("run", "s", "--set", "push=no", "--dry-run", "--json").json
    assert [(step["status"], step["text"]) for step in plan["steps"]] == [
        ("skipped", None),
        ("planned", "echo keep\n"),
    ]


def test_a_condition_on_its_own_lines_does_not_break_a_continued_command(project):
    body = "```bash\necho a \\\n  {{#if tag}}\n  b \\\n  {{/if}}\n  c\n```\n"
    assert run(project, body, "inputs: [{name: tag, required: false}]\n").output == "a c\n"


@pytest.mark.parametrize(
    ("opening", "closing", "message"),
    [
        ("{{#unless push}}", "{{/unless}}", "cannot read {{#unless push}}"),
        ("{{#if push > 1}}", "{{/if}}", "cannot read {{#if push > 1}}"),
        ("{{#if push}}", "", "{{#if push}} has no {{/if}}"),
        ("{{#if psuh}}", "{{/if}}", 'unknown variable "psuh"'),
    ],
)
def test_a_guard_that_cannot_be_read_never_lets_its_step_run(project, opening, closing, message):
    assert refusal(project, f"{opening}\n```bash\ntrue\n```\n{closing}\n", FLAGS) == (message, 5)


def test_a_timeout_applies_to_each_step(project):
    result = run(project, "```bash\nsleep 60 | cat\n```\n", "timeout: 200\n")
    assert result.error.message == "step 1 (sleep 60 | cat) failed: timed out after 200 ms"


def test_config_gives_the_default_timeout(project):
    project.config("[cli]\ncommand_timeout_ms = 150\n")
    assert "timed out after 150 ms" in run(project, "```bash\nsleep 60\n```\n").error.message


def test_skip_inside_a_quoted_attribute_skips_nothing(project):
    project.write("a skip b/file", "")
    assert run(project, '```bash cwd="a skip b"\nls\n```\n').output == "file\n"


CAPTURING = "```bash capture=v\necho 1.0\n```\n# Ship {{v}}\n```bash\ntrue\n```\n"


def test_a_title_shows_a_capture_once_it_is_made(project):
    assert run(project, CAPTURING).steps[1].title == "Ship 1.0"


def test_a_stand_in_for_a_capture_is_refused_if_its_step_would_run(project):
    with pytest.raises(taskp.TaskpError, match=r"v is given, but step 1 .* would capture it again"):
        run(project, CAPTURING, v="9")


@pytest.mark.parametrize("script", ["echo $T", "printf 'user\\n%s\\n' $T", "export S=$T"])
def test_what_a_last_secret_step_traces_is_masked(project, script):
    project.env["T"] = "hunter\u00e92-long"
    result = run(project, f"```bash secret\nLC_ALL=C; set -x\n{script}\n```\n")
    assert "********" in result.log and "hunter" not in result.log


@pytest.mark.parametrize("script", ["[[ $TASKP_INPUT_X -gt 1 ]]", "echo $(( TASKP_INPUT_X ))"])
def test_an_inputs_variable_in_arithmetic_takes_only_a_number(project, script):
    body, front = f"```bash\n{script}\n```\n", "inputs: [{name: x}]\n"
    assert run(project, body, front, x="2").ok
    with pytest.raises(TaskpError, match="only a decimal integer"):
        run(project, body, front, x="a[$(touch M)]")
    assert not (project.root / "M").exists()


def test_a_step_does_not_run_without_what_a_left_out_step_exports(project):
    project.skill("s", "```sh\nexport TARGET=a\n```\n```sh\necho build/$TARGET\n```\n")
    outcome = project.run("s", "--from", "2")
    assert outcome[:2] == (1, "") and "needs $TARGET from step 1" in outcome.err
    assert project.run("s", "--from", "2", env={"TARGET": "b"})[:2] == (1, "")
    assert project.run("s", "--from", "2", "--set", "TARGET=b").out == "build/b\n"


def test_a_title_taken_from_the_script_holds_no_assigned_value(project):
    scripts = ["IP=10.0.0.2; L=(a b); true", "KEY='a b' env -u X=Y", "n=$(echo 1)"]
    result = run(project, "".join(f"```sh\n{script} || :\n```\n" for script in scripts))
    titles = [step.title.removesuffix(" || :") for step in result.steps]
    assert titles == ["IP=...; L=...; true", "KEY=... env -u X=...", "n=$(echo 1)"]
