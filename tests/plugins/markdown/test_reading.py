"""SKILL.md as people save and type it."""

import pytest

import taskp

CLEAN = """\
---
name: s
description: Ship it
mode: template
inputs:
  - name: version
    type: text
    default: 1.10
  - name: answer
    type: select
    choices: [yes, no, 010]
    default: 010
---
# Ship

```bash
echo {{version}} {{answer}}
```
"""


def load(project, content):
    project.skill("s", content.encode() if isinstance(content, str) else content)
    return taskp.find_skill(project.workspace(), "s")


def errors(project, content):
    problems = taskp.skill_problems(project.workspace(), load(project, content))
    return [(p.place.line, p.message) for p in problems if p.severity == "error"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.rstrip(),
        CLEAN.replace("---\n", "--- \t\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("description", "Description").replace("template", "Template"),
        CLEAN.replace("inputs", "INPUTS").replace("type: select", "Type: Select"),
        CLEAN.replace("Ship it", "Ship it: fast"),
        CLEAN.replace("mode: template", "mode:\nhooks:\nactions:"),
    ],
)
def test_every_spelling_runs_like_the_clean_file(project, content):
    load(project, content)
    assert taskp.run("s", cwd=project.root, env=project.env).output == "1.10 010\n"


def test_the_file_name_may_be_in_lower_case(project):
    project.write(".taskp/skills/s/skill.md", CLEAN)
    assert project.run("s").out == "1.10 010\n"


def test_frontmatter_is_optional(project):
    project.skill("s", "```bash\necho bare\n```\n")
    assert project.run("s").out == "bare\n"


def test_an_unquoted_colon_is_text_and_a_warning(project):
    skill = load(project, CLEAN.replace("Ship it", "Ship it: fast"))
    assert skill.description == "Ship it: fast"
    assert [(p.severity, p.place.line, p.hint) for p in skill.problems] == [
        ("warning", 3, "put it in quotes.")
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.encode("utf-16"), (0, "SKILL.md is not UTF-8 text; it looks like UTF-16")),
        (CLEAN.encode("utf-16-le"), (0, "SKILL.md is not UTF-8 text; it looks like UTF-16")),
        (CLEAN.replace("it", "ït").encode("latin-1"), (3, "SKILL.md is not UTF-8 text")),
        (
            CLEAN.replace("# Ship", "# Sh\0ip"),
            (14, "SKILL.md is not UTF-8 text; it contains a NUL byte"),
        ),
        (CLEAN.replace("name: s", "name:\xa0s"), (2, "this line contains a no-break space")),
        (CLEAN.replace("mode: template", "hook: x"), (4, 'unknown key "hook"')),
        (CLEAN.replace("mode: template", "name: t"), (4, '"name" is given twice')),
        (
            CLEAN.replace("default: 010", "default: 010\n    requried: no"),
            (13, 'unknown key "inputs.1.requried"'),
        ),
        (
            CLEAN.replace("[yes, no, 010]", "yes, no, 010"),
            (11, 'inputs.1.choices must be a list or a table, not "yes, no, 010"'),
        ),
        (
            CLEAN.replace("mode: template", "timeout: 5x"),
            (4, 'timeout must be a duration such as 500ms, 30s, 5m or 2h, not "5x"'),
        ),
        (CLEAN.replace("template", "tempalte"), (4, 'no active plugin offers the mode "tempalte"')),
        (
            CLEAN.replace("type: text", "type: txt"),
            (6, 'no active plugin offers the input type "txt"'),
        ),
        (CLEAN.replace("010\n---", "010\n"), (1, "the frontmatter is never closed")),
        (CLEAN + " " * 5_000_000, (0, "cannot read SKILL.md: it is larger than the limit of 5 MB")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_named_with_its_line(project, content, expected):
    assert errors(project, content)[0] == expected


def test_invalid_yaml_is_an_error_and_never_not_found(project):
    project.skill("s", CLEAN.replace("010]", "010"))
    outcome = project.run("s")
    assert outcome.code == 3
    assert outcome.err.startswith("error: invalid YAML") and "SKILL.md:12" in outcome.err


def test_a_misspelt_variable_shows_the_line_and_the_fix(project):
    project.skill("s", CLEAN.replace("{{version}}", "{{verison}}"))
    assert project.run("s") == (
        3,
        "",
        'error: unknown variable "verison"\n'
        "  .taskp/skills/s/SKILL.md:17\n"
        "  17 | echo {{verison}} {{answer}}\n"
        'hint: did you mean "version"? Write \\{{verison}} to keep the braces.\n',
    )


@pytest.mark.parametrize("key", ["license: MIT", "allowed-tools: Read", "metadata: {a: b}"])
def test_the_fences_of_an_agent_skill_are_never_run(project, key):
    project.skill("s", f"---\ndescription: d\n{key}\n---\n```bash\ntouch ran\n```\n")
    assert project.run("s").code != 0
    assert not (project.root / "ran").exists()


def test_a_mode_makes_such_a_file_a_script(project):
    project.skill("s", "---\nlicense: MIT\nmode: template\n---\n```bash\necho ran\n```\n")
    assert project.run("s").out == "ran\n"


ACTIONS = """\
---
description: Tasks
timeout: 9s
inputs: [{name: list, default: home}]
actions:
  add:
    description: Add one
    timeout: 5000
    inputs: [{name: title}]
  list:
---
# Tasks

## action:add
### First
```bash
echo add {{title}}
```
```text
## action:list
```

## Action: list
```bash
echo list {{list}}
```

## Notes
```bash skip
echo never
```
"""


def test_an_action_inherits_each_key_that_it_does_not_replace(project):
    actions = load(project, ACTIONS).actions
    assert {
        name: ([spec.name for spec in action.inputs], action.settings["timeout"])
        for name, action in actions.items()
    } == {"add": (["title"], 5000), "list": (["list"], 9000)}


def test_an_action_runs_its_own_section_alone(project):
    project.skill("s", ACTIONS)
    assert project.run("run", "s:add", "--set", "title=Buy milk").out == "add Buy milk\n"
    assert project.run("s", "list").out == "list home\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("  list:\n", "", [(22, 'there is no action "list"')]),
        (
            "## Action: list",
            "## List",
            [
                (10, 'the action "list" has no section'),
                (24, 'this fence would never run: the action "add" ends at the ## above it'),
            ],
        ),
        ("## Notes", "## action:add", [(28, 'the action "add" has two sections')]),
    ],
)
def test_actions_and_sections_must_pair(project, old, new, expected):
    assert errors(project, ACTIONS.replace(old, new)) == expected


def test_sections_without_actions_do_not_all_run(project):
    found = errors(project, "## action:drop\n```bash\ntrue\n```\n")
    assert found == [(1, 'there is no action "drop"')]


def test_a_skill_saved_without_its_folder_is_pointed_out(project):
    project.write(".taskp/skills/ship.md", CLEAN)
    outcome = project.run("ship")
    assert outcome.code == 2
    assert outcome.err.count("ship.md is not a skill until you move it to ship/SKILL.md") == 1
