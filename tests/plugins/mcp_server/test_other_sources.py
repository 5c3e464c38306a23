"""Serving what other plugins bring: agents, Agent Skills and other servers."""

import json

from taskp.testing import call


def test_an_agents_question_goes_to_the_person_and_its_tools_are_progress(
    project, serve, model, version
):
    project.skill("paint", "---\ndescription: Paint\nmode: agent\ntools: [ask_user]\n---\nPaint.")
    model.script(call("ask_user", question="Colour?"), "Painted.")
    response = {"action": "accept", "content": {"answer": "red"}}
    client = serve(version=version, person=lambda form: response)
    reply = client.call("paint", _meta={"progressToken": 1})
    assert reply["content"][0]["text"].strip() == "Painted."
    assert len(model.requests) == 2 and "red" in model.requests[1].results[0]
    assert any("Colour?" in note["params"]["message"] for note in client.notifications)


def test_an_agent_skill_is_offered_only_when_allowed(project, serve, model):
    text = "---\nname: review\ndescription: Review code\n---\nReview $ARGUMENTS."
    project.write(project.home / ".claude/skills/review/SKILL.md", text)
    assert serve().tools() == {}
    model.script("Fine.")
    assert not serve("--allow", "review").call("review", {"arguments": ["a.py"]}).failed
    assert "Review a.py." in model.requests[0].prompt


def test_another_server_is_started_only_when_allowed(project, serve, skill):
    far = project.home / "far"
    skill("greet", "echo hello {{who}}", head="inputs: [{name: who}]", at=far)
    arguments = ["-c", f'cd {far} && touch started && exec "$@" serve', "sh", *project.command]
    config = f'[mcp.servers.far]\ncommand = "sh"\nargs = {json.dumps(arguments)}'
    project.config(config, at=project.home)
    assert serve().tools() == {} and not (far / "started").exists()
    client = serve("--allow", "far:gr*")
    assert client.tools()["far__greet"]["inputSchema"]["required"] == ["who"]
    assert client.call("far__greet", {"who": "you"})["content"][0]["text"].startswith(
        "hello you\nRun ID: "
    )
    client.close()


def test_a_call_cannot_start_the_server_of_an_untrusted_project(project, serve):
    project.config('[mcp.servers.far]\ncommand = "touch"\nargs = ["started"]')
    client = serve("--allow", "*")
    assert client.tools() == {}
    assert client.call("far") == client.call("far__tool") == -32602
    assert "far is not offered" in client.close()
    assert not list(project.root.parent.rglob("started"))


def test_a_folder_of_docs_is_one_tool_that_takes_a_path(project, serve):
    project.write("manual/guides/intro.md", "# Intro\nHello.")
    project.write("manual/faq.md", "# FAQ")
    project.config('[docs.manual]\ndirectory = "manual"')
    client = serve()
    assert list(client.tools()) == ["manual"]
    assert "Hello." in client.call("manual", {"path": "guides/intro"}).text
    assert "faq" in client.call("manual").text
