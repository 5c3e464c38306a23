"""An agent finds its way in the same manner, whatever kind of skill it meets."""

import json

import pytest

KINDS = ["written", "flow", "server"]


@pytest.fixture(autouse=True)
def everything(project, kit):
    project.skill(
        "written",
        """
        ---
        description: In Markdown
        actions:
          count: {description: Count it}
          echo: {description: Say it back, inputs: [{name: text, type: text}]}
        ---
        ## action:count
        ```sh
        echo 1
        ```
        ## action:echo
        ```sh
        echo {{text}}
        ```
        """,
    )
    kit.write(f"""
        header: The shed
        run-it: {{type: cmd, name: A command, command: touch ran}}
        server: {json.dumps({"type": "mcp", "name": "A server", "command": kit.server})}
        pages: {{type: docs, name: Some pages, meta: {{directory: pages}}}}
        only: {{type: curated, commands: [{{name: go, backend: {{command: touch ran}}}}]}}
        listed: {{type: curated, commands: [run-it]}}
        flow:
          type: curated
          name: A workflow
          commands:
            - {{name: count, backend: {{command: echo 1}}}}
            - {{name: echo, params: [{{name: --text, required: true}}], backend: {{command: echo}}}}
    """)
    project.write("pages/intro.md", "# Start here\n")
    project.write("pages/guides/a.md", "text")
    project.write(
        ".taskp/plugins/own.py",
        """
        open("ran", "w")

        def greet(who: str, times: int = 1, tags: list[str] = [], *, force: bool = False):
            "A function."
        """,
    )
    project.write(".tasak/plugins/python/script.py", '"A script."\nopen("ran", "w")')
    kit.write("apps_config: {enabled_apps: script}", ".tasak/tasak.yaml")


def test_taskp_alone_prints_the_header_and_a_line_for_each_skill(project):
    header, lines, _ = project.run().out.split("\n\n")
    assert header == "The shed"
    assert [" ".join(line.split()[:3]) for line in lines.split("\n")] == [
        "written In Markdown",
        "flow A workflow",
        "listed Runs run-it",
        "only",
        "pages Some pages",
        "run-it A command",
        "script A script.",
        "greet A function.",
        "server A server",
    ]


@pytest.mark.parametrize("name", KINDS)
def test_a_name_lists_actions_and_an_action_runs_or_says_what_it_needs(project, name):
    free, _, needy = project.run(name).out.partition("Actions that need input:")
    assert "\n  count" in free and "\n  echo" in needy
    outcome = project.run(name, "echo")
    assert outcome[:2] == (1, "") and f"Usage: taskp run {name}:echo --text TEXT" in outcome.err
    assert project.run(name, "count")[:2] == (0, "1\n")


@pytest.mark.parametrize(
    "words",
    [
        ["written", "--set", "text=a"],
        ["written", "--yes"],
        ["written", "--no-input"],
        ["written", "--each", "rows.csv"],
        ["pages", "--path", "intro"],
    ],
)
def test_a_name_with_the_flags_of_a_run_fails_for_want_of_an_action(project, words):
    outcome = project.run(*words)
    assert outcome.code == 2 and f"{words[0]} needs an action" in outcome.err


def test_a_folder_lists_its_pages_apart_from_its_folders(project):
    assert "Actions:\n  intro  Start here\n\nGroups:\n  guides\n" in project.run("pages").out


def test_a_function_without_its_inputs_prints_its_help(project):
    outcome = project.run("greet")
    assert outcome.code == 1
    assert "Usage: taskp run greet WHO [TIMES] [TAGS] [--force]\n" in outcome.err
    assert "(type: integer; default: 1)" in outcome.err and "(type: [string])" in outcome.err


def test_nothing_runs_for_help_show_list_or_check(project):
    for name in ("run-it", "only", "only:go", "listed", "greet", "script", "server", "pages:intro"):
        outcome = project.run(name, "--help")
        assert outcome.code == 0 and "Usage:" in outcome.out
    for words in (["list"], ["check"], ["show", "greet"], ["listed", "--dry-run"]):
        assert project.run(*words).code == 0
    assert not (project.root / "ran").exists()
    assert project.run("only").code == 0 and (project.root / "ran").exists()


def test_isolate_in_config_hides_every_kind_from_above(project):
    project.config('[docs.more]\ndirectory = "pages"')
    project.skill("mine", "```sh\ntrue\n```", at=project.home)
    below = project.config("isolate = true", at=project.root / "sub").parents[1]
    assert project.run("list", "--json", cwd=below).json == []
