"""`{{#if name == "text"}}`, and the braces of Go templates."""

import pytest

import taskp
from taskp import TaskpError

INPUTS = """inputs:
  - {name: env, type: select, choices: [dev, prod], default: dev}
  - {name: n, type: number, default: 3}
  - {name: push, type: confirm, default: false, gate: false}
  - {name: end, required: false}
"""


def run(project, body, front="", **inputs):
    project.skill("s", f"---\ndescription: d\n{INPUTS}{front}---\n{body}")
    return taskp.run("s", inputs, cwd=project.root, env=project.env).output


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ('env == "dev"', True),
        ("env=='prod'", False),
        ('env != "prod"', True),
        ("n == 3.0", True),
        ("n != 3", False),
        ("push == false", True),
        ('end == ""', True),
        ('end == "a }} b"', False),
    ],
)
def test_a_comparison_works_around_and_inside_a_fence(project, condition, holds):
    tag = "{{#if " + condition + "}}"
    inside = "```bash\necho " + tag + "yes{{else}}no{{/if}}\n```\n"
    around = tag + "\n```bash\necho yes\n```\n{{else}}\n```bash\necho no\n```\n{{/if}}\n"
    assert run(project, inside + around) == ("yes\n" if holds else "no\n") * 2


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ('env == "prd"', 'env == "prd" is never true: "prd" is not one of dev, prod'),
        ('env != "Prod"', "is always true"),
        ('push == "yes"', "a confirm is true or false"),
        ('n == "many"', "is not a number"),
        ("env == prod", "cannot read"),
        ("n > 1", "cannot read"),
    ],
)
def test_a_comparison_that_cannot_be_meant_is_an_error(project, condition, message):
    with pytest.raises(TaskpError, match=message) as caught:
        run(project, "\n{{#if " + condition + "}}\n```bash\ntrue\n```\n{{/if}}\n")
    assert caught.value.place.line == 10


def test_a_hooks_comparison_is_checked_too(project):
    hook = "hooks:\n  after: echo {{#if env == 'prd'}}a{{/if}}\n"
    with pytest.raises(TaskpError, match="is never true"):
        run(project, "```bash\ntrue\n```\n", hook)


def test_check_reviews_a_step_under_a_comparison(project):
    run(project, '{{#if env == "prod"}}\n```bash\neval {{end}}\n```\n{{/if}}\n')
    assert "is used in eval" in "".join(project.run("check")[1:])


@pytest.mark.parametrize(
    "template",
    [
        '{{range .items}}{{.metadata.name}}{{"\\n"}}{{end}}',
        "{{range $k, $v := .data}}{{if $v}}{{$k}}{{else if .x}}{{break}}{{else}}-{{end}}{{ end }}",
        "{{- with .spec -}}{{- range .a }}{{.}}{{- end }}{{end -}}",
    ],
)
def test_a_go_template_passes_through(project, template):
    body = "```bash\nprintf %s '" + template + "' {{end}}\n```\n"
    assert run(project, body, end="!") == template + "!"


def test_values_and_conditions_work_inside_a_go_template(project):
    text = "{{range .items}}{{env}}{{#if push}}a{{else}}b{{/if}}{{else}}c{{end}}"
    assert (
        run(project, f"```bash\nprintf %s '{text}'\n```\n")
        == "{{range .items}}devb{{else}}c{{end}}"
    )
