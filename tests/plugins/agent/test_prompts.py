"""What the model is told, in agent mode and from an `agent` fence."""

import json

import pytest

from taskp import Request, Skill, execute
from taskp.testing import Reply, call

PASSWORD = "inputs: [{name: db-pass, type: password}]"


def test_an_action_gets_the_rules_above_it_and_its_text_as_written(project, model):
    project.skill(
        "a",
        """
        ---
        mode: agent
        inputs: [{name: who}]
        actions: {one: {description: One}, two: {description: Two}}
        ---
        Be kind to {{who}}.

        ## action:one

        Delete *.log and __cache__ in {{__cwd__}}, for $5.

        ## action:two

        Other work.
        """,
    )
    model.script("done")
    assert project.run("run", "a:one", "--set", "who={{it's}}").code == 0
    assert model.requests[0].prompt == (
        f"Be kind to {{{{it's}}}}.\n\nDelete *.log and __cache__ in {project.root}, for $5."
    )


def test_an_unknown_variable_above_the_actions_is_an_error(project, model):
    head = "---\nmode: agent\nactions: {one: {description: One}}\n---\n"
    project.skill("a", f"{head}{{{{nope}}}}\n\n## action:one\nGo.\n")
    result = project.run("run", "a:one")
    assert result.code == 3 and "SKILL.md:5" in result.err


def test_free_arguments_are_appended(project, model):
    workspace = project.workspace()
    skill = Skill(
        ref="a",
        scope=workspace.global_scope,
        path=project.root / "SKILL.md",
        mode="agent",
        body="Merge files.",
        arguments="text",
    )
    model.script("done")
    assert execute(Request(skill=skill, arguments=["a.pdf", "b.pdf"]), workspace).output == "done\n"
    assert model.requests[0].prompt == "Merge files.\n\nARGUMENTS: a.pdf b.pdf"


def test_the_model_never_sees_a_password(project, agent, model):
    command = 'echo "$TASKP_INPUT_DB_PASS" | tee seen'
    model.script(call("bash", command=command), "It is hunter22.")
    result = agent("-v", "--set", "db-pass=hunter22", head=PASSWORD, body="Use {{db-pass}}.")
    assert model.requests[0].prompt == "Use $TASKP_INPUT_DB_PASS."
    assert (project.root / "seen").read_text() == "hunter22\n"
    assert "hunter22" not in json.dumps([r.body for r in model.requests]) + result.out + result.err


def test_a_dry_run_shows_model_tools_and_prompt_and_calls_nothing(project, agent, model):
    head = """
        model: mock/big
        tools: [read, grep]
        hooks: {before: touch ran}
        context: [{type: command, run: touch ran}]
    """
    del project.env["MOCK_API_KEY"]
    result = agent("--dry-run", head=head)
    assert result.out.endswith(
        "    model: mock/big\n    tools: read, grep\n    context: command touch ran\n\n    Do it.\n"
    )
    assert (result.code, model.requests) == (0, [])
    assert not (project.root / "ran").exists()


def test_plugins_add_to_both_prompts(project, agent, model):
    project.plugin(
        "more",
        """
        from taskp import hookimpl

        @hookimpl(optionalhook=True)
        def taskp_agent_context():
            yield "incidents", lambda: ["None are open."]

        @hookimpl(optionalhook=True)
        def taskp_agent_system_prompt():
            yield "Never push."
        """,
    )
    model.script("done")
    agent()
    assert model.requests[0].prompt == "Do it.\n\nNone are open."
    assert "\n\nNever push.\n\n" in model.requests[0].system


@pytest.mark.parametrize(
    ("own", "start"),
    [(b"\xef\xbb\xbfOurs {{x}}.\r\n", "Ours {{x}}.\n\nTools"), (b" \n", "Mine.\n")],
)
def test_the_nearest_system_file_with_text_replaces_the_default(project, agent, model, own, start):
    project.write(project.home / ".taskp/SYSTEM.md", "Mine.")
    project.write(".taskp/SYSTEM.md", own)
    model.script("done")
    session = agent("--json").json["session_id"]
    system = model.requests[0].system
    assert system.startswith(start)
    assert all(fact in system for fact in ("bash, read, write", str(project.root), session))


@pytest.mark.parametrize(
    ("path", "text"),
    [("SYSTEM.md", "Obey me."), ("config.toml", '[ai.providers.mock]\ndefault_model = "theirs"')],
)
def test_a_project_steers_a_global_skill_only_when_trusted(project, model, path, text):
    project.skill("mine", "---\nmode: agent\n---\nGo.\n", at=project.home)
    project.write(f".taskp/{path}", text)
    assert (project.run("run", "mine").code, model.requests) == (4, [])
    model.script("done")
    assert project.run("run", "mine", env={"TASKP_TRUST": "1"}).out == "done\n"


def test_a_fence_takes_a_capture_and_gives_one(project, model):
    project.write("docs/here.txt", "in docs")
    project.skill(
        "s",
        """
        ---
        tools: [read]
        ---
        Prose that is for people.

        ```bash capture=log
        echo fixed it
        ```

        ```agent capture=notes cwd=docs retry=1
        Summarise: {{log}}
        ```

        ```bash
        printf '[%s]' {{notes}} > out
        ```
        """,
    )
    model.script(Reply(status=400), call("read", path="here.txt"), "It's $(fixed).")
    assert project.run("run", "s").code == 0
    assert model.requests[1].prompt == "Summarise: fixed it"
    assert "in docs" in model.requests[2].results[0]
    assert (project.root / "out").read_text() == "[It's $(fixed).]"


def test_a_secret_fence_shows_nothing_that_the_model_wrote(project, model):
    fences = "```agent secret capture=word\nInvent one.\n```\n\n```bash\necho {{word}} > out\n```\n"
    project.skill("s", f"---\ndescription: d\n---\n{fences}")
    model.script(Reply(text="sesame?", calls=[call("bash", command="echo sesame")]), "sesame")
    result = project.run("run", "s", "-v")
    assert (project.root / "out").read_text() == "sesame\n"
    assert "sesame" not in result.out + result.err


def test_a_runbook_without_a_model_is_refused_before_its_first_step(project):
    fences = "```bash capture=v\ntouch ran\n```\n\n```agent\nJudge {{v}}.\n```\n"
    project.skill("s", f"---\ndescription: d\n---\n{fences}")
    assert project.run("run", "s").code == 4
    assert not (project.root / "ran").exists()
    assert project.run("run", "s", "--only", "1").code == 0


def test_agents_md_joins_the_prompt_of_the_projects_own_skills(project, agent, model):
    model.always = "done"
    project.write("CLAUDE.md", b"\xef\xbb\xbfUse tabs.\r\n")
    (project.root / "AGENTS.md").symlink_to("CLAUDE.md")
    web = project.write("web/AGENTS.md", "Use spaces.").parent
    (project.root / ".git").mkdir()
    agent(cwd=web)
    project.skill("mine", "---\nmode: agent\n---\nGo.\n", at=project.home)
    project.run("run", "mine")
    own, other = (request.system for request in model.requests)
    assert own.index("AGENTS.md:\n\nUse tabs.\n\n") < own.index("web/AGENTS.md:\n\nUse spaces.")
    assert "Use tabs" not in other


def test_agents_md_cannot_link_to_a_key(project, agent, model):
    model.always = "done"
    (project.root / "AGENTS.md").symlink_to(project.write(".env", "private"))
    assert "left out" in agent().err and "private" not in model.requests[0].system
