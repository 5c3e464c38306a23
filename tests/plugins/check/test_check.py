"""`taskp check`."""


def found(outcome):
    return [(p["severity"], p["line"], p["message"]) for p in outcome.json]


def test_every_problem_is_reported_with_its_line(project):
    project.skill(
        "s",
        """
        ---
        description: d
        hook: x
        inputs:
          - {name: a, type: select}
          - {name: b, type: number, default: many}
          - {name: c, validate: "(", message: "{{later}}?"}
        hooks: {after: "echo {{e}}"}
        ---
        ```bash retyr=1
        echo {{d}} {{a|nope}}
        ```
        """,
    )
    outcome = project.run("check", "--json")
    assert outcome.code == 3
    assert [(line, message[:33]) for _, line, message in found(outcome)] == [
        (3, 'unknown key "hook"'),
        (5, 'the input "a" has no choices'),
        (6, 'invalid default: b: "many" is not'),
        (7, 'unknown variable "later"'),
        (7, "invalid regular expression in `va"),
        (8, 'unknown variable "e"'),
        (10, 'unknown attribute "retyr"'),
        (11, 'unknown filter "nope"'),
        (11, 'unknown variable "d"'),
    ]


def test_warnings_alone_exit_0(project):
    project.skill(
        "s",
        """
        ---
        description: d
        inputs: [{name: x}]
        hooks:
          on_failure: echo 'Failed $TASKP_ERROR'
        ---
        ```bash
        git log | head -3
        ls | grep -q x
        python3 -c "print('{{x}}')"
        ```
        """,
    )
    outcome = project.run("check", "s", "--json")
    assert outcome.code == 0
    assert [problem[:2] for problem in found(outcome)] == [("warning", n) for n in (5, 8, 9, 10)]


def test_a_fence_outside_every_action_is_pointed_out(project):
    step = "```bash\ntrue\n```\n"
    project.skill(
        "s", f"---\ndescription: d\nactions: {{a: }}\n---\n{step}## action:a\n{step}## B\n{step}"
    )
    assert project.run("s:a").code == 3
    assert found(project.run("check", "--json")) == [
        ("warning", 5, "this fence is in no action, so it never runs"),
        ("error", 13, 'this fence would never run: the action "a" ends at the ## above it'),
    ]


def test_a_fence_whose_tag_looks_meant_for_a_step_is_pointed_out(project):
    tags = ["bash", "bsah", "ZSH", "{.bash}", "zsh skip", "console", "python", "json", ""]
    fences = "".join(f"```{tag}\ntrue\n```\n" for tag in tags)
    project.skill("s", f"---\ndescription: d\n---\n{fences}")
    assert project.run("s").err.count("is not a step") == 5
    assert found(project.run("check", "--json")) == [
        (
            "warning",
            4 + 3 * at,
            f'a fence tagged "{tags[at].lower()}" is not a step, so it never runs',
        )
        for at in (1, 2, 3, 5, 6)
    ]


def test_inputs_that_share_a_variable_are_pointed_out(project):
    inputs = "inputs: [{name: a-b}, {name: a_b}]"
    project.skill("s", f"---\ndescription: d\n{inputs}\n---\n```bash\ntrue\n```\n")
    assert found(project.run("check", "--json")) == [
        ("warning", 3, "a-b and a_b share the variable TASKP_INPUT_A_B")
    ]


def test_jinja_without_its_syntax_is_pointed_out(project):
    head = "---\ndescription: d\ninputs: [{name: v, default: x}]\n---\n"
    code = "echo '{{v|default(1)}} \\{{v.kept}} {{item.other}} ${{ v.github }} {{v|url}}'"
    project.skill("s", f"{head}```bash\n{code}\n```\n")
    assert found(project.run("check", "--json")) == [
        ("warning", 5, "{{v|default(1)}} is not filled in")
    ]
    project.skill("s", head + "Write `{% if v %}`:\n{% if v %}\n```sh\necho ran\n```\n{% endif %}")
    assert found(project.run("check", "--json")) == [("error", 6, "{% if %} guards no step here")]
    assert project.run("s")[:2] == (3, "")


def test_a_sound_skill_has_no_problem_and_an_unknown_one_is_not_found(project):
    project.skill("s", "---\ndescription: d\n---\n```bash\ntrue\n```\n")
    assert project.run("check") == (0, "", "1 skill, 0 errors, 0 warnings\n")
    assert project.run("check", "t").code == 2


def test_inputs_that_do_not_do_what_they_seem_to_are_pointed_out(project):
    project.skill(
        "s",
        """
        ---
        description: d
        inputs:
          - {name: log, default: "{{__date__}}.log"}
          - {name: token, type: password, default: abc}
          - {name: sure, type: confirm}
        ---
        Confirmed: {{sure}}
        ```bash
        true
        ```
        """,
    )
    assert found(project.run("check", "--json")) == [
        ("warning", 4, "a default takes no variables, so the braces stay"),
        ("warning", 5, "a password's default is not secret"),
        ("error", 6, 'no step reads the confirm "sure", so No would have no effect'),
    ]
