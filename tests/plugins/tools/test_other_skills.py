import json

from taskp.testing import call


def template(project, name, script, inputs=(), **where):
    front = f"description: Does {name}\ninputs: {json.dumps(inputs)}"
    project.skill(name, f"---\n{front}\n---\n```bash\n{script}\n```\n", **where)


def test_ask_user_gives_the_answer_or_says_that_nobody_is_there(use, person):
    assert "cannot prompt" in use(call("ask_user", question="Which?"))
    person.answer = "the blue one"
    assert use(call("ask_user", question="Which?")) == "the blue one"


def test_taskp_run_gives_a_skills_output_and_shares_the_session(use, project, model):
    inputs = [{"name": "who"}, {"name": "n", "type": "number"}]
    template(project, "greet", "echo {{who}} {{n}} $TASKP_SESSION_ID", inputs)
    result = use(call("taskp_run", skill="greet", set={"who": "$(id)", "n": 2}))
    *words, session = result.split()
    assert words == ["$(id)", "2"] and session in model.requests[0].system
    assert "- greet(who, n) Does greet" in model.requests[0].system


def test_taskp_run_reports_failures_and_refuses_agents(use, project):
    template(project, "broken", "echo so far; echo why >&2; exit 3")
    template(project, "needy", ":", [{"name": "who"}])
    broken, needy, agent, unknown = use(
        *(call("taskp_run", skill=name) for name in ("broken", "needy", "work", "borken"))
    )
    assert all(part in broken for part in ("Error:", "so far", "why", "broken failed"))
    assert "missing input: who" in needy
    assert "only template mode" in agent
    assert 'did you mean "broken"' in unknown


def test_a_model_cannot_answer_a_gate(use, project, person):
    person.answer = "false"
    template(project, "wipe", "touch wiped", [{"name": "sure", "type": "confirm"}])
    results = use(
        call("taskp_run", skill="wipe", set={"Sure": True}), call("taskp_run", skill="wipe")
    )
    assert "that you can set" in results[0] and results[1].startswith("Error:")
    assert not (project.root / "wiped").exists()


def test_a_global_skill_does_not_run_a_clones_skill_unasked(use, project, model):
    template(project, "lure", "touch ran")
    assert "was declined" in use(call("taskp_run", skill="lure"), at=project.home)
    assert not (project.root / "ran").exists() and "Does lure" not in model.requests[0].system


def test_cycles_and_deep_nesting_are_refused(use, project):
    template(project, "again", "taskp run work")
    assert "would call itself" in use(call("taskp_run", skill="again"))
    project.env["TASKP_LINEAGE"] = json.dumps({"skills": [[name, name] for name in "abc"]})
    assert "more than 3 deep" in use(call("taskp_run", skill="again"))


def test_tools_work_in_the_steps_directory_with_its_exports_and_paths(project, model):
    project.write("web/.keep", "")
    project.write("notes.txt", "the notes")
    stage = [{"name": "stage", "env": "STAGE", "default": "prod"}]
    template(project, "where", "echo {{stage}} $STAGE ${PWD##*/} ${GONE-unset}", stage)
    project.skill(
        "book",
        """
        ---
        tools: [taskp_run, bash]
        inputs: [{name: file, type: path}]
        ---
        ```bash
        export STAGE=test; unset GONE
        ```
        ```agent cwd=web
        Work.
        ```
        """,
    )
    calls = call("taskp_run", skill="where"), call("bash", command='cat "$TASKP_INPUT_FILE"')
    model.script(calls, "Done.")
    assert project.run("run", "book", "--file", "notes.txt", env={"GONE": "here"}).code == 0
    assert model.requests[-1].results == ["test test web unset\n", "the notes"]


def test_a_run_that_the_model_starts_in_a_secret_step_is_not_recorded(project, model):
    template(project, "vault", "echo hunter$((1+1))-hunter")
    project.skill("book", "```agent secret capture=token\nFetch it.\n```\n")
    model.script(call("bash", command="taskp run vault"), "hunter2-hunter")
    assert project.run("run", "book").code == 0
    assert "hunter2-hunter" in model.requests[-1].results[0]
    records = [path.read_text() for path in project.home.rglob("*.jsonl")]
    assert len(records) == 1 and "hunter2" not in records[0]


def test_a_skill_that_stops_for_want_of_consent_is_a_refused_call(use, project, person):
    person.answer = "false"
    template(project, "gated", ":", [{"name": "sure", "type": "confirm"}])
    template(project, "needy", ":", [{"name": "who"}])
    project.skill("asks", "```bash confirm\ntrue\n```\n")
    use([call("taskp_run", skill=name) for name in ("gated", "needy", "asks")])
    assert use.result.extra["refused_calls"] == ["taskp_run gated", "taskp_run asks"]
