"""What only a person may give: approvals, passwords and trust."""

import pytest

GATE = """
    inputs:
      - {name: target, default: staging}
      - {name: go_on, type: confirm, message: "Really?", default: yes}
"""
ASKER = """
    from taskp import Question, Verdict, hookimpl

    @hookimpl
    def taskp_approve(approval):
        if "rm " in approval.detail:
            return Verdict("ask", "it deletes")

    @hookimpl
    def taskp_prepare_run(run):
        answers = [run.ask(Question("Colour?")), run.ask(Question("PIN?", secret=True))]
        run.notify(repr(answers), "warning")
"""
YES = {"action": "accept", "content": {"approve": True}}


def test_the_person_passes_a_gate_and_each_confirm_step(project, serve, skill, version):
    steps = ["echo 1 >> log", "confirm|echo {{target}} >> log", "confirm|echo 3 >> log"]
    skill("deploy", *steps, head=GATE)
    client = serve(version=version, person=lambda form: YES)
    assert not client.call("deploy", {"target": "production"}).failed
    assert (project.root / "log").read_text() == "1\nproduction\n3\n"
    gate, second, third = (form["message"] for form in client.forms)
    assert gate == 'deploy: Really?\n\ntarget = "production"'
    assert "echo production >> log" in second and "echo 3" in third


def test_anything_but_a_yes_stops_the_run(project, serve, skill, version):
    skill("gated", "touch ran", head=GATE)
    skill("step", "echo before", "confirm|touch ran", head="hooks: {after: touch cleaned}")
    client = serve(version=version, person=lambda form: response)
    for response in [  # noqa: B007
        {"action": "decline"},
        {"action": "cancel", "content": {"approve": True}},
        {"action": "accept", "content": {"approve": False}},
        {"action": "accept", "content": {"approve": "false"}},
    ]:
        for name in ["gated", "step"]:
            reply = client.call(name)
            assert reply.failed and "declined" in reply.text
    assert (project.root / "cleaned").exists() and not (project.root / "ran").exists()


def test_a_client_that_cannot_ask_is_refused_whatever_the_default(project, serve, skill, version):
    skill("gated", "touch ran", head=GATE)
    skill("step", "confirm|touch ran")
    client = serve(version=version)
    for name in ["gated", "step"]:
        reply = client.call(name)
        assert reply.failed and "only the user can approve" in reply.text
        assert "--yes" not in reply.text
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("words", [[], ["--compact"]])
def test_a_model_cannot_set_a_gate_a_password_or_a_capture(project, serve, skill, words):
    head = f"{GATE}      - {{name: token, type: password, default: unguessable}}"
    skill("deploy", "capture=rev|echo 1", "touch ran", head=head)
    client = serve(*words)
    described = client.call("show", {"skill": "deploy"}).text if words else str(client.tools())
    assert "target" in described
    assert not any(word in described for word in ["go_on", "token", "unguessable", "rev"])
    for name in ["go_on", "GO-ON", " go_on ", "token", "Token", "rev", "yes", "__cwd__"]:
        inputs = {name: "true"}
        call = ("run", {"skill": "deploy", "inputs": inputs}) if words else ("deploy", inputs)
        assert f'has no parameter "{name}"' in client.call(*call).text
    assert not (project.root / "ran").exists()


def test_an_answer_counts_once_and_only_for_the_call_that_asked(project, serve, skill):
    skill("deploy", "echo {{target}} >> log", head=GATE)
    client = serve(version="2026-07-28", person=lambda form: YES)

    def call(target, **more):
        params = {"name": "deploy", "arguments": {"target": target}, **more}
        return client.request("tools/call", inputResponses={"approve": YES}, **params)["result"]

    state = call("staging")["requestState"]
    assert call("staging", requestState="made up")["isError"]
    assert call("production", requestState=state)["isError"]
    assert not (project.root / "log").exists()
    assert not call("staging", requestState=state)["isError"]
    assert call("staging", requestState=state)["isError"]
    assert (project.root / "log").read_text() == "staging\n"


def test_questions_that_nobody_answers_do_not_use_the_server_up(project, serve, skill):
    skill("waits", "confirm|touch ran", head="hooks: {after: echo >> cleaned}")
    skill("quick", "echo hi")
    client = serve(version="2026-07-28", person=lambda form: YES)
    for _ in range(70):
        assert client.request("tools/call", name="waits")["result"]["requestState"]
    assert client.call("quick").text == "hi\n"
    client.close()
    assert (project.root / "cleaned").read_text() == "\n" * 70
    assert not (project.root / "ran").exists()


def test_plugins_questions_reach_the_person_unless_secret(project, serve, skill, version):
    project.plugin("asker", ASKER)
    skill("tidy", "rm -f nothing")
    response = {"action": "accept", "content": {"approve": True, "answer": "red"}}
    client = serve(version=version, person=lambda form: response)
    assert "['red', None]" in client.call("tidy").text
    question, approval = (form["message"] for form in client.forms)
    assert question == "tidy: Colour?" and "it deletes" in approval


def test_a_password_comes_from_the_environment_and_is_never_sent(project, serve, skill):
    password = "Zq9Zq8Zq7Zq6Zq5Zq4Zq3"
    head = "inputs: [{name: token, type: password, env: TOKEN}]"
    skill("uses", "confirm|echo {{token}} > got; echo {{token}}; echo {{token}} >&2", head=head)
    flood = "for n in $(seq 9000); do printf %s {{token}}; done"
    skill("floods", flood, head=head)
    skill("fails", f"{flood}; exit 1", head=head)
    skill("other", "echo $TOKEN; echo $TOKEN >&2")
    skill("lacks", "true", head="inputs: [{name: key, type: password, env: UNSET}]")
    client = serve(env={"TOKEN": password}, person=lambda form: YES)
    for name in ["other", "uses", "floods", "fails"]:
        assert client.call(name, _meta={"progressToken": 1}).failed == (name == "fails")
    assert (project.root / "got").read_text() == f"{password}\n"
    assert "must set UNSET in the environment of `taskp serve`" in client.call("lacks").text
    assert len(client.forms) == 1
    assert "Zq" not in client.close() + "".join(client.wire)


def test_a_credential_in_the_servers_environment_is_never_sent(serve, skill):
    skill("prints", "echo $API_TOKEN $DB; echo $API_TOKEN >&2")
    client = serve(env={"API_TOKEN": "Zq9Zq8Zq7", "DB": "postgres://app:Zq6Zq5Zq4@db"})
    assert "******** postgres://app:********@db" in client.call("prints").text
    assert "Zq" not in client.close() + "".join(client.wire)


def test_a_project_is_never_trusted_through_a_call(project, serve, skill):
    skill("mine", "echo ran", at=project.home)
    project.config("[hooks]\non_success = 'touch hooked'")
    client = serve(person=lambda form: YES)
    reply = client.call("mine")
    assert reply.failed and "not trusted" in reply.text
    assert not client.forms and not (project.root / "hooked").exists()
    assert client.call("mine").failed
    assert project.run("trust").code == 0
    assert client.call("mine").text == "ran\n"


POLICY = """
    from taskp import Verdict, hookimpl

    @hookimpl
    def taskp_approve(approval):
        if approval.kind == "tool" and approval.name == "task_new":
            return Verdict(approval.arguments["description"], "house rule")
"""


def test_approvers_judge_a_call_to_a_plugins_tool(project, serve, version):
    project.plugin("policy", POLICY)
    project.write(".claude-tasks/config.json", "{}")
    answers = [False, True]
    client = serve(
        version=version,
        person=lambda form: {"action": "accept", "content": {"approve": answers.pop(0)}},
    )
    denied = client.call("task_new", {"title": "A", "description": "deny"})
    assert denied.failed and "house rule" in denied.text
    assert client.call("task_new", {"title": "B", "description": "ask"}).failed
    assert not (project.root / "task.md").exists()
    assert not client.call("task_new", {"title": "C", "description": "ask"}).failed
    assert "title: C" in client.forms[-1]["message"]
