"""A pydantic model works wherever a plugin gives a type."""

from types import SimpleNamespace

import pytest
from pydantic import BaseModel, Field, SecretStr

import taskp
from taskp import ConfigKey, Request, SkillKey, TaskpError, Tool, hookimpl
from taskp.testing import call
from taskp.validation import convert, json_schema


class Limits(BaseModel):
    cpu: int = Field(gt=0)


class Host(BaseModel):
    name: str
    port: int = 22
    token: SecretStr | None = None
    limits: Limits | None = None


def ping(host: Host) -> Host:
    """Ping a host."""
    return Host(name=host.name.upper(), port=1000 // host.port)


@hookimpl
def taskp_settings():
    yield ConfigKey(name="acme.host", type=Host, description="A host.")
    yield SkillKey(name="hosts", type=list[Host])


@hookimpl
def taskp_tools():
    yield Tool(name="ping", function=ping)


@pytest.fixture
def workspace(project):
    plugin = SimpleNamespace(taskp_settings=taskp_settings, taskp_tools=taskp_tools)
    return lambda: project.workspace(plugins={"acme": plugin})


def test_a_config_key_may_be_spread_over_two_files(project, workspace):
    project.config('[acme.host]\nname = "db"\ntoken = "s3"', at=project.home)
    project.config("[acme.host]\nport = 2222")
    host = convert(workspace().config["acme.host"], Host)
    assert (host.name, host.port, host.token.get_secret_value()) == ("db", 2222, "s3")


def test_frontmatter_gets_the_types_of_the_model(project, workspace):
    project.skill("s", "---\nhosts: [{name: 10, port: 80}]\n---\n```bash\ntrue\n```")
    assert taskp.find_skill(workspace(), "s").settings["hosts"] == [{"name": "10", "port": 80}]


def test_every_mistake_has_its_line(project, workspace):
    project.skill("s", "---\nhosts:\n  - prot: 1\n    limits: {cpu: 0}\n---\n```bash\ntrue\n```")
    with pytest.raises(TaskpError) as caught:
        taskp.execute(Request(skill="s"), workspace())
    assert sorted(
        (p.place.line, p.message) for p in caught.value.problems if p.severity == "error"
    ) == [
        (3, 'hosts.0 needs the key "name"'),
        (3, 'unknown key "hosts.0.prot"'),
        (4, "hosts.0.limits.cpu: Input should be greater than 0"),
    ]


def test_a_tool_takes_and_returns_a_model(project, model, workspace):
    project.skill("s", "---\nmode: agent\ntools: [ping]\n---\nGo.")
    model.script(call("ping", host={"name": "db", "port": 10}), call("ping", host={}), "Done.")
    assert taskp.execute(Request(skill="s"), workspace()).ok
    good, bad = model.requests[2].results
    assert good.startswith('{"name": "DB", "port": 100') and "invalid arguments" in bad
    schema = model.requests[0].body["tools"][0]["function"]["parameters"]["properties"]["host"]
    assert schema["required"] == ["name"] and "$ref" not in str(schema)


def test_a_model_that_contains_itself_has_a_schema():
    class Tree(BaseModel):
        children: list["Tree"]

    assert json_schema(Tree)["properties"]["children"]["items"] == {"type": "object"}


@pytest.mark.parametrize("debug", ["", "1"])
def test_debug_shows_the_traceback_of_a_tool(project, model, debug):
    project.plugin(
        "bad",
        """
        from taskp import Tool, hookimpl
        def divide() -> float:
            return 1 / 0
        @hookimpl
        def taskp_tools():
            yield Tool(name="divide", function=divide)
        """,
    )
    project.skill("s", "---\nmode: agent\ntools: [divide]\n---\nGo.")
    model.script(call("divide"), "Done.")
    assert ("in divide" in project.run("s", env={"TASKP_DEBUG": debug}).err) == bool(debug)
