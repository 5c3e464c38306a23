"""Servers as they are found in practice: sloppy lists, questions, and other agents' files."""

import json
import sys

import pytest

import taskp

FORM = {
    "message": "Who are you?",
    "requestedSchema": {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "age": {"type": "integer", "default": 30},
            "size": {"type": "string", "enum": ["s", "m"]},
        },
        "required": ["name"],
    },
}


class Person(taskp.Frontend):
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    def ask(self, question):
        self.asked.append(question)
        return self.answers.pop(0) or question.default or ""


def tools(project):
    return list(taskp.find_skill(project.workspace(), "fake", running=True).actions)


@pytest.mark.parametrize(
    ("quirk", "count"), [("sloppy", 16), ("empty-cursor", 17), ("empty-end", 17)]
)
def test_one_bad_tool_or_cursor_hides_no_other(project, fake, quirk, count):
    fake.define(quirk)
    assert fake.run("fake:count").output == "1\n"
    assert len(tools(project)) == count


def test_a_call_that_renews_the_cache_starts_the_server_once(project, fake):
    fake.define()
    assert project.run("fake:count").out == "1\n"
    assert len(fake.seen("start")) == 1


def test_null_reaches_a_nullable_integer_and_a_password_is_not_recorded(project, fake):
    fake.define()
    sent = fake.run("fake:echo", {"text": "a", "limit": "null", "pin": "hunter2-pin"})
    assert json.loads(sent.output) == {"text": "a", "limit": None, "pin": "hunter2-pin"}
    assert json.loads(fake.run("fake:echo", {"text": "a", "limit": "5"}).output)["limit"] == 5
    stored = [path.read_bytes() for path in project.home.glob(".local/**/*") if path.is_file()]
    assert stored and not any(b"hunter2-pin" in content for content in stored)


def test_proxy_and_certificate_variables_reach_a_server(fake):
    fake.define()
    given = {"https_proxy": "http://127.0.0.1:9", "NODE_EXTRA_CA_CERTS": "/ca.pem"}
    env = json.loads(fake.run("fake:env", env=given | {"OTHER": "x"}).output)
    assert given.items() <= env.items() and "OTHER" not in env


@pytest.mark.parametrize("pooled", [False, True])
def test_a_servers_question_reaches_the_person(request, fake, pooled):
    if pooled:
        request.getfixturevalue("daemon")
    fake.define("asks")

    def answer(person, **options):
        inputs = {"text": "a", "anything": FORM}
        return json.loads(fake.run("fake:echo", inputs, frontend=person, **options).output)

    person = Person("true", "Ada", "", "m")
    assert answer(person) == {
        "action": "accept",
        "content": {"name": "Ada", "age": 30, "size": "m"},
    }
    assert person.asked[0].message == "fake asks: Who are you? Answer it?"
    assert person.asked[2].fault("old") == "enter a JSON integer"
    assert answer(Person("false")) == {"action": "decline"}
    assert answer(None, yes=True) == {"action": "cancel"}


@pytest.fixture
def mcp_json(project, fake):
    servers = {
        "fake": {"type": "stdio", "command": sys.executable, "args": fake.args(), "x": 1},
        "taskp": {"command": "taskp", "args": ["serve"]},
        "again": {"command": "uvx", "args": ["--from", ".", "taskp", "serve"]},
        "odd": {"type": "ws", "url": "ws://127.0.0.1:9"},
    }
    text = json.dumps({"mcpServers": servers}, indent=2).replace("\n", "\r\n")
    project.write(".mcp.json", b"\xef\xbb\xbf" + text.encode())


def test_servers_in_mcp_json_need_trust_only_when_used(project, fake, mcp_json):
    project.skill("own", "```bash\necho own\n```", at=project.home)
    listed = {entry["name"]: entry for entry in project.run("list", "--json").json}
    assert listed.keys() == {"fake", "odd", "own"} and "transport" in listed["odd"]["error"]
    assert fake.run("own").output == "own\n"
    with pytest.raises(taskp.TaskpError, match="not trusted"):
        fake.run("fake:count")
    assert not fake.seen("start")
    project.run("trust")
    assert fake.run("fake:count").output == "1\n"


def test_an_agent_skill_cannot_start_an_untrusted_one(project, fake, mcp_json, model):
    project.skill("ask", "---\nmode: agent\ntools: [mcp:fake]\n---\nGo.", at=project.home)
    assert "not trusted" in fake.run("ask").error.message
    assert not fake.seen("start")


def test_mcp_json_hides_no_server_or_skill_of_the_users(project, fake, mcp_json):
    fake.define(at=project.home)
    project.write(project.home / ".claude/skills/odd/SKILL.md", "---\ndescription: Mine\n---\nHi")
    scopes = {each.name: each.scope.kind for each in taskp.list_skills(project.workspace())}
    assert scopes == {"fake": "global", "odd": "global"}


def test_a_broken_mcp_json_is_listed_and_stops_nothing(project, fake):
    project.write(".mcp.json", "{,}")
    project.skill("s", "```bash\necho fine\n```")
    assert fake.run("s").output == "fine\n"
    assert "invalid JSON" in project.run("list").out
