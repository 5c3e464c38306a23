"""Positional inputs, free arguments, and defaults and choices that a command prints."""

import pytest

import taskp
from taskp import Frontend, TaskpError

COMPUTED = """inputs:
  - {name: env, default: dev, positional: true}
  - name: host
    type: select
    positional: true
    choices: {run: "echo c >>ran; printf '%s-1\\\\r\\\\n\\\\n%s-2\\\\n' {{env}} {{env}}"}
    default: {run: "echo d >>ran; echo {{env}}-1"}
"""


def write(project, front, script, **options):
    project.skill("s", f"---\ndescription: d\n{front}---\n```bash\n{script}\n```\n", **options)


def run(project, inputs=None, **options):
    return taskp.run("s", inputs, cwd=project.root, env=project.env, **options)


def ran(project):
    path = project.root / "ran"
    return "".join(path.read_text().split()) if path.exists() else ""


def complete(project, *words):
    from click import Command, Context

    from taskp.cli.suggestions import complete_run

    context = Context(Command("run"), obj=project.workspace())
    context.args = list(words)
    return [item.value for item in complete_run(context, "") if item.type == "plain"]


def test_words_fill_positional_inputs_and_the_rest_are_arguments(project):
    front = "args: true\ninputs: [{name: target, positional: true}]\n"
    write(project, front, "printf '[%s]' {{target}} \"$@\"")
    assert project.run("s", "api", "--", "-k", "a b", "").out == "[api][-k][a b][]"
    assert project.run("s", "--target", "api", "x").out == "[api][x]"
    assert "set -- -k 'a b'" in project.run("s", "api", "--dry-run", "--", "-k", "a b").out
    assert "taskp run s TARGET [-- ARGUMENT...]" in project.run("show", "s").out


def test_an_argument_is_a_value_and_resume_keeps_it(project):
    write(project, "args: true\n", "test -e ok; echo $(($1 + 1))")
    with pytest.raises(TaskpError, match="is refused"):
        run(project, arguments=["a[$(touch M)]"])
    assert project.run("s", "--", "4").code == 1
    project.write("ok", "")
    assert project.run("resume").out == "5\n"


def test_commands_run_only_when_needed_and_see_earlier_inputs(project):
    write(project, COMPUTED, "echo {{host}}")
    assert (run(project).output, ran(project)) == ("dev-1\n", "dc")
    assert (run(project, {"env": "it's", "host": "it's-2"}).output, ran(project)) == (
        "it's-2\n",
        "dcc",
    )
    with pytest.raises(TaskpError, match='"dev-3" is not one of dev-1, dev-2'):
        run(project, {"host": "dev-3"})


def test_a_question_offers_what_was_computed(project):
    class Person(Frontend):
        def ask(self, question):
            if question.choices:
                assert (question.choices, question.default) == (["qa-1", "qa-2"], "qa-1")
            return question.choices[-1] if question.choices else "qa"

    write(project, COMPUTED, "echo {{host}}")
    assert run(project, frontend=Person()).output == "qa-2\n"


def test_looking_runs_no_command_until_the_project_is_trusted(project):
    write(project, COMPUTED, "ssh {{host}} true")
    for line in "list", "check", "s --help":
        assert project.run(*line.split()).code == 0
    assert "default from `echo d" in project.run("show", "s").out
    assert "<host>" in run(project, dry_run=True).output
    assert (complete(project, "s", "qa"), ran(project)) == ([], "")
    assert "echo d >>ran" in project.run("trust").out
    assert complete(project, "s", "qa") == ["qa-1", "qa-2"]
    assert "ssh dev-1 true" in run(project, dry_run=True).output


def test_resume_keeps_the_computed_value(project):
    write(project, "inputs: [{name: v, default: {run: cat v}}]\n", "test -e ok; echo {{v}}")
    project.write("v", "one\n")
    assert project.run("s").code == 1
    project.write("v", "two\n")
    project.write("ok", "")
    assert project.run("resume").out == "one\n"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            "default: {run: 'echo no tags >&2; exit 3'}",
            "default of v failed with status 3: no tags",
        ),
        ("default: {run: 'true'}", "missing input: v"),
        ("type: integer, default: {run: echo x}", "is not a whole number"),
        ("type: select, choices: {run: 'true'}", "v has no choices"),
        ("default: {run: 'echo {{v}}'}", 'unknown variable "v"'),
        ("default: {cmd: date}", "cmd"),
    ],
)
def test_a_command_that_gives_no_value_stops_the_run(project, entry, message):
    write(project, f"inputs: [{{name: v, {entry}}}]\n", "touch M {{v}}")
    with pytest.raises(TaskpError, match=message):
        run(project)


def test_a_command_starts_in_the_skills_directory_with_its_dotenv(project):
    front = (
        'cwd: "{{__project__}}"\ndotenv: [.env]\ninputs: [{name: v, default: {run: "cat $F"}}]\n'
    )
    write(project, front, "echo {{v}}")
    project.write(".env", "F=version\n")
    project.write("version", "7\n")
    project.write("sub/x", "")
    (project.root / ".git").mkdir(exist_ok=True)
    assert project.run("s", cwd=project.root / "sub").out == "7\n"


def test_each_row_of_a_batch_computes_its_own(project):
    write(project, COMPUTED, "echo {{host}} >>got")
    project.write("rows.csv", "env\na\nb\n")
    assert project.run("s", "--each", "rows.csv").code == 0
    assert sorted((project.root / "got").read_text().split()) == ["a-1", "b-1"]
